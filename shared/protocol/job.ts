import { BrineError } from '../base/errors/brine-error.ts'
import { decodeValue, encodeValue } from '../data/values/codec.ts'
import { Dict } from '../data/values/dict.ts'
import type { Value } from '../data/values/value.ts'
import type { Secret } from '../secrets/forms.ts'
import type { Commit } from '../system/files/git-pins.ts'

/** What the master records for each minion of a job. */
export const JOB_STATUSES = ['queued', 'running', 'succeeded', 'failed', 'interrupted', 'expired', 'cancelled'] as const
export type JobStatus = (typeof JOB_STATUSES)[number]

export function isOpen(status: JobStatus): boolean {
  return status === 'queued' || status === 'running'
}

export interface Arguments {
  readonly positional: readonly Value[]
  readonly named: Dict
  /** The parts of them that the sender knows to be secret. */
  readonly secrets?: readonly Secret[]
  /** The minion that made the call, under the option `peer`. The master sets it, and takes it from nobody. */
  readonly peer?: string
}

export interface Call extends Arguments {
  readonly fun: string
}

/** A value with no masks, and the parts of it that are masked where it is shown. */
export interface RealValue {
  readonly value: Value
  readonly secrets: readonly Secret[]
}

export interface Result {
  /** As it is shown. */
  readonly value: Value
  /** Only if `value` has masks. */
  readonly real?: RealValue
  /** What the job logged that its caller should see. */
  readonly warnings?: readonly string[]
  /** Those of git that it read. */
  readonly commits?: readonly Commit[]
  /** Zero for success. */
  readonly retcode: number
  /** Whether it is that of the minion's own, whole highstate. */
  readonly ownHighstate?: boolean
  /** Whether `value` is the message of an error, and not what the function returned. */
  readonly threw?: boolean
}

export function encodeArguments({ positional, named, secrets, peer }: Arguments): Uint8Array {
  if (peer !== undefined) return encodeValue([[...positional], named, [...(secrets ?? [])], peer])
  return encodeValue(secrets === undefined ? [[...positional], named] : [[...positional], named, [...secrets]])
}

export function decodeArguments(bytes: Uint8Array): Arguments {
  const parts = decodeValue(bytes)
  const [positional, named, secrets, peer] = Array.isArray(parts) ? parts : []
  if (!Array.isArray(positional) || !(named instanceof Dict)) throw new BrineError('invalid', 'malformed arguments')
  if (!Array.isArray(secrets)) return { positional, named }
  const marked = { positional, named, secrets: secrets.filter(isSecret) }
  return typeof peer === 'string' ? { ...marked, peer } : marked
}

export function isSecret(value: unknown): value is Secret {
  return typeof value === 'string' || value instanceof Uint8Array
}
