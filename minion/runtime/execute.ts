import type { Catalog } from '../../modules/api/catalog.ts'
import type { Context } from '../../modules/api/context.ts'
import { type ExecutionFunction, withCaller } from '../../modules/api/function.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { Call, Result } from '../../shared/protocol/job.ts'
import { namedPositionals, secretsToStore } from '../../shared/secrets/arguments.ts'
import { maskResult } from '../../shared/secrets/results.ts'
import { configuredSecrets } from '../../shared/secrets/stored.ts'
import { asksToUnmask } from '../../shared/secrets/unmask.ts'

/**
 * Runs a job's function. Whatever goes wrong becomes its result. `builtIn` is needed where the context has custom functions
 * too. It is passed in because the daemon also calls this, and must not carry every function.
 */
export async function execute(call: Call, parent: Context, builtIn = parent.environment.functions): Promise<Result> {
  const { fun, positional, named, peer } = call
  const context = parent.derive()
  const { secrets } = context.environment
  context.opts.set('fun', fun)
  try {
    secrets
      ?.add([...(call.secrets ?? []), ...secretsToStore(call), ...configuredSecrets(context.opts)])
      .addUnderKeys([...namedPositionals(call), named])
    const given = peer === undefined ? named : await fromPeer(call, peer, context, builtIn)
    const real = await context.invoke(fun, positional, given)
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
      threw: true,
    }
  }
}

/** A built-in function's keywords are settings or data, which the caller's id must not become. Those of `test` are only shown. */
async function fromPeer(
  { fun, named }: Call,
  peer: string,
  context: Context,
  builtIn: Catalog<ExecutionFunction>,
): Promise<Dict> {
  const definition = await context.environment.functions.require(fun)
  const isBuiltIn = definition === (await builtIn.find(fun))
  return withCaller(definition, named, peer, !isBuiltIn || fun.startsWith('test.'))
}
