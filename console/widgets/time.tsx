import { Cell, useCell } from '../api/cell.ts'
import { ago } from './words.ts'

const clock = new Cell(Date.now())
setInterval(() => clock.set(Date.now()), 15_000)

export function Ago({ time }: { time: number }) {
  const date = new Date(time)
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {ago(time, useCell(clock))}
    </time>
  )
}
