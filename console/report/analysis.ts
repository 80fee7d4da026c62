import type { ReportState } from '../../master/api/shapes.ts'
import { withoutEscapes } from '../api/escapes.ts'

/** `blocked` failed only because a requisite did, which sets the causes of a failed run apart from their effects. */
export type Fate = 'failed' | 'blocked' | 'would change' | 'changed' | 'unchanged'

export function fateOf({ result, changes, comment }: ReportState): Fate {
  if (result === false) return comment.startsWith('One or more requisite failed') ? 'blocked' : 'failed'
  if (result === null) return 'would change'
  return changes === null ? 'unchanged' : 'changed'
}

export function isEventful(state: ReportState): boolean {
  return fateOf(state) !== 'unchanged'
}

/** One line on why a state failed. A command's comment says only that it ran, and its last complaint says more. */
export function reasonOf({ comment, changes }: ReportState): string {
  const written = (stream: string): string => {
    const text = new Map(Object.entries(typeof changes === 'object' ? (changes ?? {}) : {})).get(stream)
    return typeof text === 'string' ? withoutEscapes(text).trim() : ''
  }
  const timeout = / : (Timed out after \S+ seconds)$/.exec(written('stdout') || comment)?.[1]
  const lines = written('stderr').split('\n')
  return timeout || lines.findLast((line) => /error|fatal/i.test(line)) || lines.at(-1) || withoutEscapes(comment)
}

/** `to` came after `from` because of a requisite of this kind. Both are places in the run. */
export interface Edge {
  readonly kind: string
  readonly from: number
  readonly to: number
}

export interface Analysis {
  readonly states: readonly ReportState[]
  readonly edges: readonly Edge[]
  /** From the start of the first state to the end of the last, so states in parallel count once. */
  readonly totalMs: number
  readonly slowest: number
  readonly firstFailure: number | undefined
}

export function analyse(states: readonly ReportState[]): Analysis {
  const places = new Map(states.map(({ key }, place) => [key, place]))
  const edges = states.flatMap(({ requisites }, to) =>
    requisites.flatMap(({ kind, key }) => {
      const from = places.get(key)
      return from === undefined ? [] : { kind, from, to }
    }),
  )
  const longestMs = states.reduce((most, { durationMs }) => Math.max(most, durationMs), 0)
  const slowest = states.findIndex(({ durationMs }) => durationMs === longestMs)
  const firstFailure = states.findIndex((state) => fateOf(state) === 'failed')
  return {
    states,
    edges,
    totalMs: states.reduce((end, { startMs, durationMs }) => Math.max(end, startMs + durationMs), 0),
    slowest: Math.max(0, slowest),
    firstFailure: firstFailure < 0 ? undefined : firstFailure,
  }
}
