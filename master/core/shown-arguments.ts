import { unlessRefused } from '../../shared/base/errors/brine-error.ts'
import { loadJson } from '../../shared/data/json/load.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { sequenceItems, type Value } from '../../shared/data/values/value.ts'
import { isCompound, partsOf } from '../../shared/protocol/compound.ts'
import { type Arguments, type Call, decodeArguments, encodeArguments } from '../../shared/protocol/job.ts'
import { namedPositionals, secretsToStore } from '../../shared/secrets/arguments.ts'
import type { Secret } from '../../shared/secrets/forms.ts'
import { Secrets } from '../../shared/secrets/secrets.ts'
import { asksToUnmask } from '../../shared/secrets/unmask.ts'
import type { NewJob } from './store.ts'

/** The arguments of a `brine-call` come from a minion, and may be anything. */
export function readArguments(args: Uint8Array): Arguments | undefined {
  return unlessRefused(() => decodeArguments(args))
}

const ORCHESTRATES = /^runner\.state\.(orchestrate|orch|sls)$/
const PILLAR_POSITION = 4

interface Job {
  readonly fun: string
  readonly args: Uint8Array
}

/** Each function of a job with its arguments, or undefined if those are malformed. */
export function readCalls({ fun, args }: Job): Call[] | undefined {
  return unlessRefused(() => partsOf({ fun, ...decodeArguments(args) }))
}

/** A job's arguments in Salt's shape, as the history and events show them. */
export function argumentList(job: Job, secretKeys: readonly string[]): Value[] {
  return separateArguments(job, secretKeys).shown
}

/** The same, beside the real ones. They differ only if there are `secrets`. */
export function separateArguments(
  job: Job,
  secretKeys: readonly string[],
): { shown: Value[]; real: Value[]; secrets: readonly Secret[] } {
  const parts = isCompound(job.fun) ? readCalls(job) : undefined
  if (parts !== undefined) {
    const each = parts.map((part) => separateArguments({ fun: part.fun, args: encodeArguments(part) }, secretKeys))
    return {
      shown: each.map(({ shown }) => shown),
      real: each.map(({ real }) => real),
      secrets: each.flatMap(({ secrets }) => secrets),
    }
  }
  const given = readArguments(job.args) ?? { positional: ['<malformed arguments>'], named: new Dict() }
  const fun = job.fun.replace(/^runner\./, '')
  // That is where an orchestration is passed its secrets, whatever their keys.
  if (fun !== job.fun) given.named.delete('pillar')
  const passed = ORCHESTRATES.test(job.fun) ? given.positional[PILLAR_POSITION] : undefined
  if (passed instanceof Dict) for (const key of [...passed.keys()]) passed.delete(key)
  // A piece of a file is compressed and in base64, where no secret can be found, and is too large for every event to carry.
  if (fun === 'cp.recv_chunked' && typeof given.named.get('chunk') === 'string')
    given.named.set('chunk', '<a piece of the file>')
  const keywords = given.named.size === 0 ? [] : [Dict.of({ __kwarg__: true }).update(given.named)]
  const labelled = [...namedPositionals({ fun, ...given }), ...keywords.map((named) => new Dict([['', named]]))]
  const secrets = new Secrets(secretKeys)
    .add([
      ...(given.secrets ?? []),
      ...secretsToStore({ fun, ...given }),
      ...secretsPassedOn(job.fun, given, secretKeys),
    ])
    .addUnderKeys(labelled)
  const masked = labelled.map((argument) => secrets.separate(argument, 'by key'))
  return {
    shown: masked.flatMap(({ value }) => value.values()),
    real: [...given.positional, ...keywords],
    secrets: masked.flatMap(({ hidden }) => hidden),
  }
}

/** `salt.execute`, `salt.cmd` and a survey carry another call's function and arguments. */
function secretsPassedOn(
  fun: string,
  { positional, named }: Arguments,
  secretKeys: readonly string[],
): readonly Secret[] {
  if (fun === 'runner.salt.cmd' || fun.startsWith('runner.survey.')) {
    const [inner, ...rest] = fun === 'runner.salt.cmd' ? positional : positional.slice(1)
    if (typeof inner !== 'string' || inner.startsWith('runner.')) return []
    return separateArguments({ fun: inner, args: encodeArguments({ positional: rest, named }) }, secretKeys).secrets
  }
  if (fun !== 'runner.salt.execute') return []
  const [inner, arg] = [positional[1] ?? named.get('fun'), positional[2] ?? named.get('arg')]
  const kwarg = positional[5] ?? named.get('kwarg')
  if (typeof inner !== 'string' || inner.startsWith('runner.')) return []
  const args = encodeArguments({
    positional: typeof arg === 'string' ? arg.trim().split(/\s+/) : (sequenceItems(arg ?? null) ?? []),
    named: kwarg instanceof Dict ? kwarg : new Dict(),
  })
  return separateArguments({ fun: inner, args }, secretKeys).secrets
}

/** Whether a job's results may hold secrets as they are, and so are for the one who asked. */
export function isUnmasked(job: Job): boolean {
  return readCalls(job)?.some(({ fun, named }) => asksToUnmask(fun, named)) ?? false
}

/** What `--metadata` gave, with whatever stands under a secret key masked. */
export function metadataOf({ cause }: Pick<NewJob, 'cause'>, secretKeys: readonly string[]): Value | undefined {
  if (cause?.metadata === undefined) return undefined
  const metadata = loadJson(cause.metadata)
  return new Secrets(secretKeys).addUnderKeys(metadata).separate(metadata, 'by key').value
}
