import { unlessRefused } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { sequenceItems, type Value } from '../../shared/data/values/value.ts'
import { type Arguments, decodeArguments, encodeArguments } from '../../shared/protocol/job.ts'
import { namedPositionals, secretsToStore } from '../../shared/secrets/arguments.ts'
import type { Secret } from '../../shared/secrets/forms.ts'
import { Secrets } from '../../shared/secrets/secrets.ts'
import { asksToUnmask } from '../../shared/secrets/unmask.ts'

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

/** A job's arguments in Salt's shape, as the history and events show them. */
export function argumentList(job: Job, secretKeys: readonly string[]): Value[] {
  return separateArguments(job, secretKeys).shown
}

/** The same, beside the real ones. They differ only if there are `secrets`. */
export function separateArguments(
  job: Job,
  secretKeys: readonly string[],
): { shown: Value[]; real: Value[]; secrets: readonly Secret[] } {
  const given = readArguments(job.args) ?? { positional: ['<malformed arguments>'], named: new Dict() }
  const fun = job.fun.replace(/^runner\./, '')
  // That is where an orchestration is passed its secrets, whatever their keys.
  if (fun !== job.fun) given.named.delete('pillar')
  const passed = ORCHESTRATES.test(job.fun) ? given.positional[PILLAR_POSITION] : undefined
  if (passed instanceof Dict) for (const key of [...passed.keys()]) passed.delete(key)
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

/** `salt.execute` carries another job's function and arguments. */
function secretsPassedOn(
  fun: string,
  { positional, named }: Arguments,
  secretKeys: readonly string[],
): readonly Secret[] {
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
export function isUnmasked({ fun, args }: Job): boolean {
  return asksToUnmask(fun, readArguments(args)?.named ?? new Dict())
}
