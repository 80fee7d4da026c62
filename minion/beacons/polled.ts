import { existsSync } from 'node:fs'
import { statfs } from 'node:fs/promises'
import { loadavg } from 'node:os'
import { memoryBytes, mounts } from '../../modules/system/proc/counters.ts'
import { readProcesses } from '../../modules/system/proc/processes.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { defaulted, optional, required } from '../../shared/data/params/params.ts'
import { anything, dict, flag, listOf, mapOf, number, readAs, refine, text } from '../../shared/data/params/types.ts'
import { compileRegex } from '../../shared/data/python/regex.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { float } from '../../shared/data/values/value.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'
import { type Beacon, poll } from './beacon.ts'

const PERIODS = ['1m', '5m', '15m']
const SYSTEMCTL_TIMEOUT_MS = 10_000

const bounds = refine(listOf(number), 'a list of a lower and an upper bound', (items) =>
  items.length === 2 ? (items as [number, number]) : undefined,
)
const percent = refine(text, 'a percentage', (value) =>
  /^\d+(\.\d+)?%?$/.test(value) ? Number.parseFloat(value) : undefined,
)

const WHEN = {
  onchangeonly: defaulted(flag, false, 'Fire only when the answer changes.'),
  emitatstartup: defaulted(flag, true, 'Fire at the first look too.'),
}

/** Fires while a load average is outside its bounds. */
export const load: Beacon = (run) => {
  const params = { averages: required(mapOf(bounds), 'Bounds for 1m, 5m and 15m.'), ...WHEN }
  const { averages, onchangeonly, emitatstartup } = bind({ name: 'the load beacon', params }, [], run.settings)
  if ([...averages.keys()].some((period) => !PERIODS.includes(period)))
    throw new BrineError('invalid', `its averages are ${PERIODS.join(', ')}`)
  let previous: string | undefined
  return poll(run, () => {
    const loads = loadavg().map((value, index) => [PERIODS[index] ?? '', value] as const)
    const sides = loads.map(([period, value]) => {
      const [low, high] = averages.get(period) ?? [value, value]
      return value < low ? -1 : Number(value > high)
    })
    const wanted = onchangeonly ? sides.join() !== previous : sides.some((side) => side !== 0)
    if (wanted && (previous !== undefined || emitatstartup))
      run.emit('', new Dict(loads.map(([period, value]) => [period, float(value)])))
    previous = sides.join()
  })
}

/** Fires while a file system is at least as full as its limit. Each key is a regular expression for mount points. */
export const diskusage: Beacon = (run) => {
  const limits = Array.from(readAs(mapOf(percent), run.settings, 'its settings'), ([pattern, limit]) => ({
    pattern: compileRegex(pattern),
    limit,
  }))
  return poll(run, async () => {
    for (const mount of new Set(mounts().map(({ mountpoint }) => mountpoint))) {
      const matching = limits.filter(({ pattern }) => pattern.fullmatch(mount) !== undefined)
      // A file system may go away, or refuse us, between two looks.
      const space = matching.length === 0 ? undefined : await statfs(mount).catch(() => undefined)
      if (!space?.blocks) continue
      const used = space.blocks - space.bfree
      const share = Math.round((1000 * used) / (used + space.bavail)) / 10
      if (matching.some(({ limit }) => share >= limit)) run.emit('', Dict.of({ diskusage: float(share), mount }))
    }
  })
}

/** Fires while at least this share of the memory is not available. */
export const memusage: Beacon = (run) => {
  const params = { percent: required(percent, 'The limit.') }
  const { percent: limit } = bind({ name: 'the memusage beacon', params }, [], run.settings)
  return poll(run, () => {
    const bytes = memoryBytes()
    const share = Math.round(1000 * (1 - bytes('MemAvailable') / bytes('MemTotal'))) / 10
    if (share >= limit) run.emit('', Dict.of({ memusage: float(share) }))
  })
}

/** Fires while a process is `running` or `stopped`, as its setting says. With any other word, it gives False while there is none. */
export const ps: Beacon = (run) => {
  const params = { processes: required(mapOf(anything), 'By name, `running` or `stopped`.') }
  const { processes } = bind({ name: 'the ps beacon', params }, [], run.settings)
  return poll(run, () => {
    const running = new Set(readProcesses().flatMap(({ name, status }) => (status === 'zombie' ? [] : name)))
    for (const [name, wanted] of processes) {
      const state = wanted === 'running' ? 'Running' : wanted === 'stopped' && 'Stopped'
      if (running.has(name) === (wanted === 'running')) run.emit('', new Dict([[name, state]]))
    }
  })
}

/** Fires with whether each service is running. */
export const service: Beacon = (run) => {
  const { services } = bind(
    { name: 'the service beacon', params: { services: required(mapOf(anything), 'Settings by service.') } },
    [],
    run.settings,
  )
  const params = { ...WHEN, uncleanshutdown: optional(text, 'A pid file that a crash would leave behind.') }
  const watched = Array.from(services, ([name, settings]) => ({
    name,
    wasRunning: undefined as boolean | undefined,
    ...bind(
      { name: `the service ${name}`, params, unsupported: ['delay'] },
      [],
      readAs(dict, settings ?? new Dict(), `the settings of ${name}`),
    ),
  }))
  return poll(run, async () => {
    for (const each of watched) {
      const { name, wasRunning, onchangeonly, emitatstartup, uncleanshutdown } = each
      const { status, timedOut } = await runProgram(['systemctl', 'is-active', '--quiet', '--', name], {
        timeoutMs: SYSTEMCTL_TIMEOUT_MS,
      })
      if (timedOut) continue
      const running = status === 0
      each.wasRunning = running
      if (wasRunning === undefined ? !emitatstartup : onchangeonly && running === wasRunning) continue
      const state = Dict.of({
        running,
        uncleanshutdown: running || uncleanshutdown === undefined ? undefined : existsSync(uncleanshutdown),
      })
      run.emit(name, new Dict([[name, state]]).set('service_name', name))
    }
  })
}
