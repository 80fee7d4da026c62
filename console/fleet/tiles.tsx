// biome-ignore-all lint/a11y: an ARIA listbox of links with one tab stop, whose rows come and go as the page scrolls
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import type { MinionSummary } from '../../master/api/shapes.ts'
import { shortCommits } from '../widgets/names.tsx'
import { to } from '../widgets/routes.ts'
import { highstateInWords, standingOf } from '../widgets/standing.ts'
import { Mark, toneOf } from '../widgets/status.tsx'
import { Ago } from '../widgets/time.tsx'
import { moveBy, rowsToDraw, useVisibleRows } from '../widgets/windowing.ts'

export const SIZES = { cards: 'Cards', names: 'Names', dots: 'Dots' }
export type Size = keyof typeof SIZES

/** In pixels, with the gap. Tiles stretch from this width to fill a row. */
const PITCH: Readonly<Record<Size, { width: number; height: number }>> = {
  cards: { width: 250, height: 76 },
  names: { width: 150, height: 34 },
  dots: { width: 14, height: 14 },
}
const MAX_WIDTH = 390
const CHARACTER_WIDTH = 7.2
const TIP_WIDTH = 270

/** The largest tiles that leave this many minions on about one screen. */
export function sizeFor(count: number): Size {
  return count <= 40 ? 'cards' : count <= 200 ? 'names' : 'dots'
}

/** Wide enough for the longest id, within reason, since ids often differ only at the end. */
function widthFor(minions: readonly MinionSummary[], size: Size): number {
  const longest =
    size === 'dots'
      ? 0
      : minions.reduce((most, { id, kind }) => Math.max(most, id.length + (kind === 'salt' ? 6 : 0)), 0)
  return Math.max(PITCH[size].width, longest && Math.min(MAX_WIDTH, 50 + CHARACTER_WIDTH * longest))
}

export function Tiles({ minions, size }: { minions: readonly MinionSummary[]; size: Size }) {
  const grid = useRef<HTMLDivElement>(null)
  const { height } = PITCH[size]
  const width = useMemo(() => widthFor(minions, size), [minions, size])
  const visible = useVisibleRows(grid, height)
  const columns = Math.max(1, Math.floor(visible.width / width))
  const rowCount = Math.ceil(minions.length / columns)
  // Kept by id, so that the place stays with its minion while others come and go.
  const [activeId, setActiveId] = useState<string>()
  const [pointedId, setPointedId] = useState<string>()
  const places = useMemo(() => new Map(minions.map(({ id }, index) => [id, index])), [minions])
  const active = places.get(activeId ?? '') ?? 0
  const activeRow = Math.floor(active / columns)
  const pointed = size === 'cards' ? undefined : places.get(pointedId ?? '')

  // A tile that has the focus is drawn anew when a minion that joins pushes it to another row.
  const hadFocus = grid.current?.contains(document.activeElement)
  const moved = useRef(false)
  useLayoutEffect(() => {
    const isLost = hadFocus && !grid.current?.contains(document.activeElement)
    const tile = grid.current?.querySelector<HTMLElement>('[tabindex="0"]')
    if (moved.current || isLost) tile?.focus({ preventScroll: !moved.current })
    moved.current = false
  })

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Escape') setPointedId(undefined)
    const next = moveBy(event, active, minions.length, columns)
    if (next === undefined || next === active) return
    moved.current = true
    setActiveId(minions[next]?.id)
  }

  const idAt = ({ target }: Event) => (target as Element).closest<HTMLElement>('[data-id]')?.dataset.id
  return (
    <div class="tiles-place">
      <div
        ref={grid}
        class={`tiles ${size}`}
        role="listbox"
        aria-label="Minions"
        style={{ height: `${rowCount * height}px`, '--columns': columns, '--row': `${height}px` }}
        onKeyDown={onKeyDown}
        onFocusIn={(event) => {
          setActiveId(idAt(event))
          setPointedId(idAt(event))
        }}
        onFocusOut={() => setPointedId(undefined)}
        onPointerOver={(event) => setPointedId(idAt(event))}
        onPointerLeave={() => setPointedId(undefined)}
      >
        {visible.width > 0 &&
          rowsToDraw(visible, rowCount, activeRow).map((row) => (
            <Row key={row} {...{ minions, size, row, columns }} active={row === activeRow ? active : undefined} />
          ))}
      </div>
      {pointed !== undefined && (
        <Tip
          minion={minions[pointed] as MinionSummary}
          left={Math.min(((pointed % columns) * visible.width) / columns, visible.width - TIP_WIDTH)}
          top={Math.floor(pointed / columns) * height}
        />
      )}
    </div>
  )
}

interface RowProps {
  minions: readonly MinionSummary[]
  size: Size
  row: number
  columns: number
  /** The place in `minions` of the tile that Tab reaches, if it is in this row. */
  active: number | undefined
}

/** Drawn again only when its own tiles have changed, so a report or a key press touches one or two rows. */
function Row({ minions, size, row, columns, active }: RowProps) {
  const first = row * columns
  const contents = useMemo(() => JSON.stringify(minions.slice(first, first + columns)), [minions, first, columns])
  return useMemo(() => {
    return (
      <div role="presentation" style={{ top: `${row * PITCH[size].height}px` }}>
        {minions.slice(first, first + columns).map((minion, offset) => (
          <a
            key={minion.id}
            role="option"
            aria-posinset={first + offset + 1}
            aria-setsize={minions.length}
            class={`tile ${toneOf(standingOf(minion))}`}
            href={to.minion(minion.id)}
            data-id={minion.id}
            aria-label={`${minion.id}, ${standingOf(minion)}${minion.kind === 'salt' ? ', Salt minion' : ''}`}
            tabIndex={first + offset === active ? 0 : -1}
          >
            {size !== 'dots' && <Face minion={minion} isBrief={size === 'names'} />}
          </a>
        ))}
      </div>
    )
  }, [contents, minions.length, size, row, columns, active])
}

function Tip({ minion, left, top }: { minion: MinionSummary; left: number; top: number }) {
  const style = { left: `${Math.max(0, left)}px`, top: `${top}px`, width: `${TIP_WIDTH}px` }
  return (
    <div class="tip" aria-hidden="true" style={style}>
      <Face minion={minion} isBrief={false} />
    </div>
  )
}

function Face({ minion, isBrief }: { minion: MinionSummary; isBrief: boolean }) {
  const { id, kind, connected, seenAt, highstate, highstateHidden } = minion
  const time = connected ? highstate?.finishedAt : seenAt
  const away = seenAt === undefined ? 'Never connected' : 'Offline, last seen'
  const unreported = highstateHidden ? 'You may not see its highstate' : 'No highstate yet'
  return (
    <>
      <Mark tone={toneOf(standingOf(minion))} />
      <bdi>{id}</bdi>
      <span class="marks">
        {kind === 'salt' && <span class="tag">Salt</span>}
        {!isBrief && highstate?.commits && <code class="commit">{shortCommits(highstate.commits.slice(0, 1))}</code>}
      </span>
      {!isBrief && (
        <small>
          {connected ? (highstate ? highstateInWords(highstate) : unreported) : away}
          {time !== undefined && (connected ? ' · ' : ' ')}
          {time !== undefined && <Ago time={time} />}
        </small>
      )}
    </>
  )
}
