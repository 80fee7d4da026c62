import type { Context } from '../../modules/api/context.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Call, Result } from '../../shared/protocol/job.ts'
import { namedPositionals } from '../../shared/secrets/arguments.ts'
import type { Masked, Secrets } from '../../shared/secrets/secrets.ts'
import { asksToUnmask } from '../../shared/secrets/unmask.ts'

/** These give data under the names that people chose for it. */
const NAMED_DATA =
  /^(?:(?:pillar|grains|config|environ|sdb)\.(?:get|items?|data|raw|fetch|option)|test\.(?:kw)?arg|shadow\.info)$/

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
    if (typeof real !== 'boolean' && real !== null) await context.agent.learnSecrets?.()
    const { value, hidden } = maskResult(real, call, secrets)
    return hidden.length === 0 ? result : { ...result, value, real: { value: real, secrets: hidden } }
  } catch (error) {
    await context.agent.learnSecrets?.()
    const message = `ERROR: ${describeError(error)}`
    return {
      value: secrets?.maskText(message) ?? message,
      retcode: context.retcode || 1,
      ownHighstate: context.ownHighstate,
    }
  }
}

function maskResult(result: Value, { fun, positional, named }: Call, secrets: Secrets): Masked {
  if (!NAMED_DATA.test(fun)) return secrets.separate(result)
  const key = positional[0] ?? named.get('key')
  if (!/\.(?:get|fetch|option|raw)$/.test(fun) || typeof key !== 'string') return secrets.separate(result, 'by key')
  // `pillar.get db:password` gives a value without the keys that make it a secret.
  const path = key.split(':')
  const nested = path.reduceRight<Value>((inner, name) => new Dict([[name, inner]]), result)
  const { value, hidden } = secrets.separate(nested, 'by key')
  return { hidden, value: path.reduce((outer) => (outer instanceof Dict ? (outer.values()[0] ?? null) : outer), value) }
}
