import { useEffect, useRef, useState } from 'preact/hooks'
import type { TargetPreview } from '../../master/api/shapes.ts'
import { queryString } from './client.ts'
import { type Loaded, usePolled } from './polling.ts'

const TYPING_PAUSE_MS = 200
const EVERY_MS = 10_000

export interface Matches extends Loaded<TargetPreview> {
  /** False while `data` is still that of an earlier expression. */
  readonly isCurrent: boolean
}

/** The minions that an expression matches, asked for when typing pauses. Nothing is asked for a blank one. */
export function useMatches(expression: string, type: string): Matches {
  const tgt = expression.trim()
  const wanted = tgt === '' ? undefined : `v1/targets${queryString({ tgt, tgt_type: type })}`
  const [asked, setAsked] = useState(wanted)
  useEffect(() => {
    const timer = setTimeout(() => setAsked(wanted), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [wanted])

  const { data, error } = usePolled<TargetPreview>(asked, EVERY_MS)
  const shown = useRef(data)
  shown.current = wanted === undefined ? undefined : (data ?? shown.current)
  return { data: shown.current, error: wanted ? error : undefined, isCurrent: asked === wanted && data !== undefined }
}
