import { unlessRefused } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { type Arguments, decodeArguments } from '../../shared/protocol/job.ts'
import { namedPositionals, secretsToStore } from '../../shared/secrets/arguments.ts'
import type { Secret } from '../../shared/secrets/forms.ts'
import { Secrets } from '../../shared/secrets/secrets.ts'
import { asksToUnmask } from '../../shared/secrets/unmask.ts'

/** The arguments of a `brine-call` come from a minion, and may be anything. */
export function readArguments(args: Uint8Array): Arguments | undefined {
  return unlessRefused(() => decodeArguments(args))
}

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
  { fun, args }: Job,
  secretKeys: readonly string[],
): { shown: Value[]; real: Value[]; secrets: readonly Secret[] } {
  const given = readArguments(args) ?? { positional: ['<malformed arguments>'], named: new Dict() }
  // That is where an orchestration is passed its secrets, whatever their keys.
  if (fun.startsWith('runner.')) given.named.delete('pillar')
  const keywords = given.named.size === 0 ? [] : [Dict.of({ __kwarg__: true }).update(given.named)]
  const labelled = [...namedPositionals({ fun, ...given }), ...keywords.map((named) => new Dict([['', named]]))]
  const secrets = new Secrets(secretKeys)
    .add([...(given.secrets ?? []), ...secretsToStore({ fun, ...given })])
    .addUnderKeys(labelled)
  const masked = labelled.map((argument) => secrets.separate(argument, 'by key'))
  return {
    shown: masked.flatMap(({ value }) => value.values()),
    real: [...given.positional, ...keywords],
    secrets: masked.flatMap(({ hidden }) => hidden),
  }
}

/** Whether a job's results may hold secrets as they are, and so are for the one who asked. */
export function isUnmasked({ fun, args }: Job): boolean {
  return asksToUnmask(fun, readArguments(args)?.named ?? new Dict())
}
