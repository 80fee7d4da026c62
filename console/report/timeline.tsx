// biome-ignore-all lint/a11y: an ARIA listbox, which has the focus and the keys on behalf of its options
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks'
import type { ReportState } from '../../master/api/shapes.ts'
import { Ends } from '../widgets/names.tsx'
import { Mark, toneOf } from '../widgets/status.tsx'
import { moveBy, rowsToDraw, useVisibleRows, type Visible } from '../widgets/windowing.ts'
import { duration } from '../widgets/words.ts'
import { type Analysis, fateOf } from './analysis.ts'

/** On a phone, a row has room for two lines of a long id. */
const ROW = matchMedia('(width < 700px)').matches ? 42 : 30
const GUTTER = 44

interface TimelineProps {
  run: Analysis
  /** The states to show, by their places in the run. */
  places: readonly number[]
  selected: number
  onSelect: (place: number) => void
}

export function Timeline({ run, places, selected, onSelect }: TimelineProps) {
  const scroller = useRef<HTMLDivElement>(null)
  const rows = useRef<HTMLDivElement>(null)
  const visible = useVisibleRows(rows, ROW)
  const selectedRow = places.indexOf(selected)
  useLayoutEffect(() => reveal(scroller.current, selectedRow), [selectedRow])

  function onKeyDown(event: KeyboardEvent): void {
    const place = places[moveBy(event, selectedRow, places.length) ?? -1]
    if (place !== undefined) onSelect(place)
  }

  return (
    <div class="timeline" style={{ '--row': `${ROW}px`, '--gutter': `${GUTTER}px` }}>
      <div class="axis" aria-hidden="true">
        <span>State</span>
        <span class="scale">
          <span>0</span>
          <span>{duration(run.totalMs / 2)}</span>
          <span class="end">{duration(run.totalMs)}</span>
        </span>
        <span class="end">Took</span>
      </div>
      <div
        ref={scroller}
        class="scroller"
        role="listbox"
        aria-label="States, in the order that they ran"
        aria-activedescendant={selectedRow < 0 ? undefined : `state-${selected}`}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div ref={rows} class="rows" style={{ height: `${places.length * ROW}px` }}>
          {rowsToDraw(visible, places.length, selectedRow).map((row) => {
            const place = places[row] as number
            return (
              <div
                key={place}
                id={`state-${place}`}
                role="option"
                aria-selected={place === selected}
                aria-posinset={row + 1}
                aria-setsize={places.length}
                style={{ top: `${row * ROW}px` }}
                onClick={() => onSelect(place)}
              >
                <Cells run={run} place={place} />
              </div>
            )
          })}
          <Arcs {...{ run, places, selected, visible }} />
        </div>
      </div>
    </div>
  )
}

/** A row just past the edge is brought to the edge, and one far away to the middle. */
function reveal(scroller: HTMLElement | null, row: number): void {
  if (scroller === null || row < 0) return
  const { scrollTop, clientHeight } = scroller
  const nearest = Math.min(row * ROW, Math.max(scrollTop, (row + 1) * ROW - clientHeight))
  scroller.scrollTop = Math.abs(nearest - scrollTop) > 2 * ROW ? row * ROW - clientHeight / 2 : nearest
}

function Cells({ run, place }: { run: Analysis; place: number }) {
  const state = run.states[place] as ReportState
  const fate = fateOf(state)
  const share = (ms: number) => `${run.totalMs > 0 ? (100 * ms) / run.totalMs : 0}%`
  return (
    <>
      <span class="what">
        <Mark tone={toneOf(fate)} />
        <Ends text={state.id} />
        <code class="clipped muted">{state.function}</code>
        <span class="unseen">{fate}</span>
        {place === run.firstFailure && <span class="tag failed">first failure</span>}
        {place === run.slowest && <span class="tag warning">slowest</span>}
      </span>
      <span class="track">
        <span class={toneOf(fate)} style={{ left: share(state.startMs), width: share(state.durationMs) }} />
      </span>
      <span class={place === run.slowest ? 'end strong' : 'end muted'}>{duration(state.durationMs)}</span>
    </>
  )
}

/** Each requisite is an arc in the margin, from the state that was waited for to the one that waited. */
function Arcs({ run, places, selected, visible }: Omit<TimelineProps, 'onSelect'> & { visible: Visible }) {
  const arcs = useMemo(() => {
    const rows = new Map(places.map((place, row) => [place, row]))
    return run.edges.flatMap(({ from, to }) => {
      const [top, bottom] = [rows.get(from), rows.get(to)]
      return top === undefined || bottom === undefined ? [] : { from, to, top, bottom }
    })
  }, [run, places])
  const isVisible = (row: number) => row >= visible.first && row < visible.end
  const draw = (some: typeof arcs) => some.map(({ top, bottom }) => arc(top, bottom)).join('')
  return (
    <svg class="arcs" aria-hidden="true">
      <path d={draw(arcs.filter(({ top, bottom }) => isVisible(top) || isVisible(bottom)))} />
      <path class="selected" d={draw(arcs.filter(({ from, to }) => from === selected || to === selected))} />
    </svg>
  )
}

function arc(top: number, bottom: number): string {
  const [from, to] = [(top + 0.5) * ROW + 3, (bottom + 0.5) * ROW - 3]
  const edge = GUTTER - 4
  const far = Math.max(2, edge - 10 - 5 * Math.log2(Math.abs(bottom - top) || 1))
  const bend = 10
  return `M${edge} ${from}Q${far} ${from} ${far} ${from + bend}V${to - bend}Q${far} ${to} ${edge} ${to}m-4 -3l4 3l-4 3`
}
