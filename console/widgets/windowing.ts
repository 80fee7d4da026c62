import type { RefObject } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'

/** The range moves in steps of this many pixels, and reaches as far again past the screen. */
const STEP = 200

export interface Visible {
  readonly first: number
  readonly end: number
  readonly width: number
}

/** Which of an element's rows, all of one height, are on or near the screen. Only those need to be in the document. */
export function useVisibleRows(element: RefObject<HTMLElement | null>, rowHeight: number): Visible {
  const [visible, setVisible] = useState<Visible>({ first: 0, end: 0, width: 0 })
  useLayoutEffect(() => {
    const target = element.current
    if (target === null) return undefined
    const measure = () => {
      const { top, width } = target.getBoundingClientRect()
      const from = Math.floor(-top / STEP) * STEP
      const first = Math.max(0, Math.floor((from - STEP) / rowHeight))
      const end = Math.max(0, Math.ceil((from + innerHeight + 2 * STEP) / rowHeight))
      setVisible((old) => (old.first === first && old.end === end && old.width === width ? old : { first, end, width }))
    }
    measure()
    const over = new AbortController()
    // A scroll bar that comes or goes changes the width with no event. Waiting a frame keeps that from looping.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure))
    observer.observe(target)
    for (const name of ['scroll', 'resize']) addEventListener(name, measure, { capture: true, signal: over.signal })
    return () => {
      over.abort()
      observer.disconnect()
    }
  }, [element, rowHeight])
  return visible
}

/** The rows to draw, in order. The one that has the focus stays, wherever the page is scrolled to. */
export function rowsToDraw({ first, end }: Visible, count: number, focused: number): number[] {
  const rows = Array.from({ length: Math.max(0, Math.min(end, count) - first) }, (_, offset) => first + offset)
  if (focused < 0 || focused >= count || rows.includes(focused)) return rows
  return focused < first ? [focused, ...rows] : [...rows, focused]
}

/** Where a key moves to among `count` items in rows of `columns`, or undefined if it is not a key that moves. */
export function moveBy(event: KeyboardEvent, index: number, count: number, columns = 1): number | undefined {
  if (event.altKey || event.metaKey) return undefined
  const steps: Record<string, number> = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: index < columns ? 0 : -columns,
    ArrowDown: columns,
    PageUp: -10 * columns,
    PageDown: 10 * columns,
    Home: -count,
    End: count,
  }
  const step = steps[event.key]
  if (step === undefined) return undefined
  event.preventDefault()
  return Math.max(0, Math.min(count - 1, index + step))
}
