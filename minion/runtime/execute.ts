import type { Context } from '../../modules/api/context.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import type { Call, Result } from '../../shared/protocol/job.ts'
import { namedPositionals } from '../../shared/secrets/arguments.ts'
import { maskResult } from '../../shared/secrets/results.ts'
import { asksToUnmask } from '../../shared/secrets/unmask.ts'

/** Runs a job's function. Whatever goes wrong becomes its result. */
export async function execute(call: Call, parent: Context): Promise<Result> {
  const { fun, positional, named } = call
  const context = parent.derive()
  const { secrets } = context.environment
  context.opts.set('fun', fun)
  try {
    secrets?.add(call.secrets ?? []).addUnderKeys([...namedPositionals(call), named])
    const real = await context.invoke(fun, positional, named)
    const result = { value: real, retcode: context.retcode, ownHighstate: context.ownHighstate }
    if (secrets === undefined || asksToUnmask(fun, named)) return result
    if (typeof real !== 'boolean' && real !== null) await context.environment.agent?.learnSecrets?.()
    const { value, hidden } = maskResult(real, call, secrets)
    return hidden.length === 0 ? result : { ...result, value, real: { value: real, secrets: hidden } }
  } catch (error) {
    await context.environment.agent?.learnSecrets?.()
    const message = `ERROR: ${describeError(error)}`
    return {
      value: secrets?.maskText(message) ?? message,
      retcode: context.retcode || 1,
      ownHighstate: context.ownHighstate,
    }
  }
}
