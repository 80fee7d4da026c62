import type { Context } from '../../modules/api/context.ts'
import { describeError } from '../../shared/errors/brine-error.ts'
import type { Call, Result } from '../../shared/protocol/job.ts'
import { asksToUnmask } from '../../shared/secrets/unmask.ts'

/** Runs a job's function, and masks what it gives. Whatever goes wrong becomes its result. */
export async function execute(call: Call, parent: Context): Promise<Result> {
  const { fun, positional, named } = call
  const context = parent.derive()
  const { secrets } = context.environment
  context.opts.set('fun', fun)
  try {
    secrets?.addUnderKeys([...positional]).addUnderKeys(named)
    const value = await context.invoke(fun, positional, named)
    const shown = secrets === undefined || showsSecrets(call, context) ? value : secrets.mask(value)
    return { value: shown, retcode: context.retcode, ownHighstate: context.ownHighstate }
  } catch (error) {
    const message = `ERROR: ${describeError(error)}`
    return {
      value: secrets?.maskText(message) ?? message,
      retcode: context.retcode || 1,
      ownHighstate: context.ownHighstate,
    }
  }
}

/** Without a master, `state.show_*` is read by someone who can read the pillar files too, and is kept nowhere. */
function showsSecrets({ fun, named }: Call, { environment }: Context): boolean {
  return asksToUnmask(fun, named) || (fun.startsWith('state.show_') && environment.fleet === undefined)
}
