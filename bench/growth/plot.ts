import { figure } from '../measure/statistics.ts'

export interface Point {
  readonly minions: number
  readonly pingAllMs: number
  readonly pingOneMs: number
  readonly megabytes: number
}

const PANEL = { width: 300, height: 260 }
const MARGIN = { left: 48, right: 24, top: 44, bottom: 48 }
const TICKS = 5
const [INK, GRID, LINE] = ['#24292f', '#d8dee4', '#0969da']

const PANELS: readonly [title: string, read: (point: Point) => number][] = [
  ['Ping of all minions (ms)', ({ pingAllMs }) => pingAllMs],
  ['Ping of one minion (ms)', ({ pingOneMs }) => pingOneMs],
  ["Master's memory (MB, PSS)", ({ megabytes }) => megabytes],
]

/** An SVG picture of latency and memory against the size of the fleet. Its background is its own, for dark pages. */
export function plot(points: readonly Point[]): string {
  const size = `width="${PANEL.width * PANELS.length}" height="${PANEL.height}"`
  const panels = PANELS.flatMap(([title, read], index) => [
    `<g transform="translate(${index * PANEL.width})">`,
    ...panel(title, points, read),
    '</g>',
  ])
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="11" fill="${INK}">`,
    '<title>Latency and memory against fleet size</title>',
    `<rect ${size} fill="white"/>`,
    ...panels,
    '</svg>\n',
  ].join('\n')
}

function panel(title: string, points: readonly Point[], read: (point: Point) => number): string[] {
  const [left, right] = [MARGIN.left, PANEL.width - MARGIN.right]
  const [top, bottom] = [MARGIN.top, PANEL.height - MARGIN.bottom]
  const x = axis(
    points.map(({ minions }) => minions),
    left,
    right,
  )
  const y = axis(points.map(read), bottom, top)
  const places = points.map((point) => [x.place(point.minions), y.place(read(point))])
  return [
    `<text x="${left}" y="${top - 18}" font-size="13" font-weight="bold">${title}</text>`,
    ...y.ticks.flatMap((tick) => [
      `<path d="M${left} ${y.place(tick)}H${right}" stroke="${GRID}"/>`,
      `<text x="${left - 6}" y="${y.place(tick) + 4}" text-anchor="end">${figure(tick)}</text>`,
    ]),
    ...x.ticks.map(
      (tick) => `<text x="${x.place(tick)}" y="${bottom + 16}" text-anchor="middle">${figure(tick)}</text>`,
    ),
    `<text x="${(left + right) / 2}" y="${bottom + 34}" text-anchor="middle">Simulated minions</text>`,
    `<polyline points="${places.join(' ')}" fill="none" stroke="${LINE}" stroke-width="2"/>`,
    ...places.map(([cx, cy]) => `<circle cx="${cx}" cy="${cy}" r="3" fill="${LINE}"/>`),
  ]
}

/** From zero to a round number above all the values, laid between two coordinates. */
function axis(values: readonly number[], from: number, to: number) {
  const greatest = Math.max(...values)
  const magnitude = 10 ** Math.floor(Math.log10(greatest / TICKS))
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude * TICKS >= greatest) ?? 10)
  const steps = Math.ceil(greatest / step)
  return {
    ticks: Array.from({ length: steps + 1 }, (_, index) => index * step),
    place: (value: number): number => Math.round(from + ((to - from) * value) / (steps * step)),
  }
}
