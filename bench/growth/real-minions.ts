import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Fleet, Master, Minion } from '../../scripts/fleet/fleet.ts'
import { withFleetIn } from '../measure/benchmark.ts'
import { median, repeat } from '../measure/statistics.ts'

const RUNS = 3

/** Runs `body` at each size, on a new master with real minions. Their states may write under the grain `sandbox`. */
export async function atEachSize<T>(
  folder: string,
  sizes: readonly number[],
  ids: readonly string[],
  body: (size: number, fleet: Fleet, minions: Minion[]) => Promise<T>,
): Promise<T[]> {
  const readings: T[] = []
  for (const [step, size] of sizes.entries()) {
    const reading = await withFleetIn(join(folder, String(step)), {}, async (fleet) => {
      await fleet.master.start()
      const start = (id: string) => fleet.addMinion(id, { grains: { sandbox: sandboxOf(fleet, id) } }).start()
      return body(size, fleet, await Promise.all(ids.map(start)))
    })
    readings.push(reading)
  }
  return readings
}

export function sandboxOf(fleet: Fleet, id: string): string {
  return join(fleet.folder, 'sandboxes', id)
}

export function pidOf({ daemon }: Master | Minion): number {
  if (daemon?.running && daemon.child.pid !== undefined) return daemon.child.pid
  throw new Error(`a daemon has ended:\n${daemon?.stderr}`)
}

/** Runs `brine`, which must succeed and print what is expected. */
export async function brine(fleet: Fleet, args: readonly string[], expected: RegExp): Promise<void> {
  const { status, stdout, stderr } = await fleet.master.brine(...args)
  if (status !== 0 || !expected.test(stdout))
    throw new Error(`brine ${args.join(' ')} did not print ${expected}:\n${stdout.slice(-1500)}${stderr}`)
}

export function writeFile(path: string, contents: string): void {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, contents)
}

export async function medianOf(read: (run: number) => Promise<number>, runs = RUNS): Promise<number> {
  return median(await repeat(runs, read))
}
