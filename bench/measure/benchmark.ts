import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { availableParallelism, cpus, loadavg, tmpdir, totalmem } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { InvalidArgumentError } from 'commander'
import { Fleet, type Settings } from '../../scripts/fleet/fleet.ts'

/** Holds `states` and `pillar`: 200 states, and a pillar of 500 users. */
export const FLEET_TREE = fileURLToPath(new URL('../../test/fixtures/fleet', import.meta.url))

/** Prints a verdict. One that does not hold makes the benchmark exit with 1. */
export function check(holds: boolean, claim: string, reading: string): void {
  console.log(`${holds ? 'ok  ' : 'FAIL'}  ${claim}: ${reading}`)
  if (!holds) process.exitCode = 1
}

export function note(text: string): void {
  console.log(`      ${text}`)
}

export function describeMachine(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GB of memory`
  const load = `load average ${loadavg()[0]?.toFixed(1)} at the start`
  return `${availableParallelism()} cores of ${cpus()[0]?.model}, ${memory}, Node ${process.version}, ${load}`
}

/** The options of a master that serves Salt minions on this request port, and on the publish port below it. */
export function servingSalt(retPort: number) {
  return { salt_minions: true, salt_ret_port: retPort, salt_publish_port: retPort - 1 }
}

export function temporaryFolder(): string {
  return realpathSync(mkdtempSync(join(tmpdir(), 'brine-bench-')))
}

/** Runs `body` on a fleet whose master accepts every key and is not started yet. A failed run's folder is kept. */
export async function withFleet(settings: Settings, body: (fleet: Fleet) => Promise<void>): Promise<void> {
  console.log(`${describeMachine()}\n`)
  const folder = temporaryFolder()
  await withFleetIn(folder, settings, body)
  if (process.exitCode) console.log(`\nThe fleet's files are in ${folder}`)
  else rmSync(folder, { recursive: true, maxRetries: 5 })
}

export async function withFleetIn<T>(
  folder: string,
  settings: Settings,
  body: (fleet: Fleet) => Promise<T>,
): Promise<T> {
  const fleet = await Fleet.create(folder, { auto_accept: true, ...settings })
  return endingWith(
    () => fleet.destroy(),
    () => body(fleet),
  )
}

/** Calls `cleanUp` after `body`, or before exiting if the benchmark is told to stop. */
export async function endingWith<T>(cleanUp: () => Promise<void>, body: () => Promise<T>): Promise<T> {
  const stop = (): void => void cleanUp().then(() => process.exit(1))
  process.once('SIGINT', stop).once('SIGTERM', stop)
  try {
    return await body()
  } finally {
    await cleanUp()
    process.off('SIGINT', stop).off('SIGTERM', stop)
  }
}

export function positiveNumber(text: string): number {
  if (Number(text) > 0) return Number(text)
  throw new InvalidArgumentError('It must be a number above 0.')
}

export function wholeNumber(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text)
  throw new InvalidArgumentError('It must be a whole number above 0.')
}
