import { BrineError } from '../errors/brine-error.ts'
import { decodeValue, encodeValue } from '../values/codec.ts'
import { Dict } from '../values/dict.ts'
import type { Value } from '../values/value.ts'

/** What the master records for each minion of a job. */
export const JOB_STATUSES = ['queued', 'running', 'succeeded', 'failed', 'interrupted', 'expired', 'cancelled'] as const
export type JobStatus = (typeof JOB_STATUSES)[number]

export function isOpen(status: JobStatus): boolean {
  return status === 'queued' || status === 'running'
}

export interface Arguments {
  readonly positional: readonly Value[]
  readonly named: Dict
}

export interface Call extends Arguments {
  readonly fun: string
}

export interface Result {
  readonly value: Value
  /** Zero for success. */
  readonly retcode: number
  /** Whether it is that of the minion's own, whole highstate. */
  readonly ownHighstate?: boolean
}

export function encodeArguments({ positional, named }: Arguments): Uint8Array {
  return encodeValue([[...positional], named])
}

export function decodeArguments(bytes: Uint8Array): Arguments {
  const pair = decodeValue(bytes)
  const [positional, named] = Array.isArray(pair) ? pair : []
  if (Array.isArray(positional) && named instanceof Dict) return { positional, named }
  throw new BrineError('invalid', 'malformed arguments')
}
