import { useRef } from 'preact/hooks'
import type { TargetPreview } from '../../master/api/shapes.ts'
import { post, queryString } from './client.ts'
import { type Polled, usePolled, useSettled } from './polling.ts'

const EVERY_MS = 10_000

export type Matches = Polled<TargetPreview>

/** In a body, because a list of thousands of ids is too long for an address. */
function preview(path: string): Promise<TargetPreview> {
  return post('v1/targets', Object.fromEntries(new URLSearchParams(path.slice(path.indexOf('?')))))
}

/** The minions that an expression matches, asked for when typing pauses. Nothing is asked for a blank one. */
export function useMatches(expression: string, type: string): Matches {
  const tgt = expression.trim()
  const wanted = tgt === '' ? undefined : `v1/targets${queryString({ tgt, tgt_type: type })}`
  const asked = useSettled(wanted)
  const { data, error, isCurrent, refresh } = usePolled(asked, EVERY_MS, preview)
  // The last matches stay while the next are on their way, but not in the place of a refusal.
  const shown = useRef(data)
  shown.current = wanted === undefined || (error && !error.isMasterAway) ? undefined : (data ?? shown.current)
  return {
    refresh,
    data: shown.current,
    error: asked === wanted ? error : undefined,
    isCurrent: asked === wanted && isCurrent,
  }
}
