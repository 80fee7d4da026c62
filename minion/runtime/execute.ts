import type { Context } from '../../modules/api/context.ts'
import { describeError } from '../../shared/errors/brine-error.ts'
import type { Call, Result } from '../../shared/protocol/job.ts'

/** Runs a job's function. Whatever goes wrong becomes its result. */
export async function execute({ fun, positional, named }: Call, parent: Context): Promise<Result> {
  const context = parent.derive()
  context.opts.set('fun', fun)
  try {
    const value = await context.invoke(fun, positional, named)
    return { value, retcode: context.retcode }
  } catch (error) {
    return { value: `ERROR: ${describeError(error)}`, retcode: context.retcode || 1 }
  }
}
