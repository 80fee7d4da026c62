// Between Salt's forms of jobs and grains and Brine's.

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { parseArguments } from '../../../shared/cli/arguments.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { compoundOf, isCompound, partsOf } from '../../../shared/protocol/compound.ts'
import type { Arguments, Call } from '../../../shared/protocol/job.ts'
import { MAX_GRAINS_BYTES } from '../../../shared/protocol/limits.ts'

export interface SaltJob extends Call {
  readonly jid: string
}

const READS_PILLAR = /^pillar\.(?:get|fetch|items?|data|raw|keys|ls)$/
const NAMED_MARK = '__kwarg__'
/** A minion takes text of this form for a named argument, and nothing can quote it. */
const LOOKS_NAMED = /^([\p{L}_][\p{L}\p{N}_.-]*)=(?!=)[^\n]*\n?$/u

/** Salt's list of arguments, which ends with the named ones. Throws if a minion would read it as another call. */
export function toSaltArguments({ positional, named }: Arguments): Value[] {
  for (const [index, argument] of positional.entries()) {
    const name = typeof argument === 'string' ? LOOKS_NAMED.exec(argument)?.[1] : undefined
    if (name === undefined && !isNamed(argument)) continue
    throw new BrineError(
      'unsupported',
      `a Salt minion would take argument ${index + 1} for a named one. Pass it by its parameter's name`,
    )
  }
  return named.size === 0 ? [...positional] : [...positional, named.copy().set(NAMED_MARK, true)]
}

/**
 * Leaves masking to the master, as for any minion. From 3008 on, Salt would otherwise return masks as if they were the
 * pillar's values; and earlier versions refuse the `unmask` that is meant for the master.
 */
export function withRealPillar(call: Call, grains: () => Dict): Call {
  if (isCompound(call.fun)) return { ...call, ...compoundOf(partsOf(call).map((part) => withRealPillar(part, grains))) }
  if (!READS_PILLAR.test(call.fun)) return call
  const version = grains().get('saltversioninfo')
  if (!Array.isArray(version) || typeof version[0] !== 'number') return call
  const named = call.named.copy()
  if (version[0] >= 3008) named.set('unmask', true)
  else named.delete('unmask')
  return { ...call, named }
}

/** The load of a job's publication to one minion. */
export function toPublication(job: SaltJob, id: string, serial: number): Dict {
  const { fun, jid, peer } = job
  const call = isCompound(fun)
    ? { fun: fun.split(','), arg: partsOf(job).map(toSaltArguments) }
    : { fun, arg: toSaltArguments(job) }
  const load = { ...call, tgt: [id], tgt_type: 'list', jid, ret: '', user: 'brine', serial }
  // The minion gives each field to the function, so `id` becomes `__pub_id`.
  return Dict.of({ ...load, id: peer })
}

/** salt-call reports the words that it was given, and a schedule does not mark its named arguments. */
export function fromSaltArguments(
  list: readonly Value[],
  source: 'publication' | 'command line' | 'schedule',
): Arguments {
  if (source === 'command line' && list.every((word) => typeof word === 'string')) return parseArguments(list)
  const holdsNamed = (argument: Value): argument is Dict =>
    isNamed(argument) || (source === 'schedule' && argument instanceof Dict && argument === list.at(-1))
  const named = new Dict(list.filter(holdsNamed).flatMap((dict) => [...dict]))
  named.delete(NAMED_MARK)
  return { positional: list.filter((argument) => !holdsNamed(argument)), named }
}

/** A minion may say anything of itself, except who it is. */
export function encodeGrains(id: string, grains: Dict): Uint8Array {
  return withinLimit(encodeValue(grains.set('id', id)), MAX_GRAINS_BYTES, 'the grains')
}

export function withinLimit(bytes: Uint8Array, limit: number, what: string): Uint8Array {
  if (bytes.length > limit) throw new BrineError('limit', `${what} may take ${limit} bytes, not ${bytes.length}`)
  return bytes
}

function isNamed(argument: Value): argument is Dict {
  return argument instanceof Dict && argument.get(NAMED_MARK) === true
}
