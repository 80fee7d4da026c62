import { randomUUID } from 'node:crypto'
import { existsSync, unwatchFile, watchFile } from 'node:fs'
import { join } from 'node:path'
import {
  backgroundEntries,
  backgroundKeysOf,
  savedBeaconsPath,
  savedSchedulePath,
  wholeBeacons,
  wholeSchedule,
} from '../../modules/agent/background-entries.ts'
import { namePart, runningJobs } from '../../modules/agent/running-jobs.ts'
import { asList } from '../../modules/agent/saved-beacons.ts'
import { Backoff } from '../../shared/base/async/backoff.ts'
import { coalesce } from '../../shared/base/async/coalesce.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { describeError, messageOf } from '../../shared/base/errors/brine-error.ts'
import { enginesOf } from '../../shared/config/python-options.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { equals } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Call } from '../../shared/protocol/job.ts'
import type { Scheduler } from '../../shared/schedule/scheduler.ts'
import type { Secret } from '../../shared/secrets/forms.ts'
import { secretsUnderKeys } from '../../shared/secrets/secret-keys.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { Beacon } from '../beacons/beacon.ts'
import type { Beacons } from '../beacons/beacons.ts'
import { type MinionConfig, type MinionOptions, withMasterSettings } from '../config/minion-config.ts'
import type { OwnRun, SaltBeaconOrder } from '../jobs/job-messages.ts'
import { type Channel, fleetAccess } from '../link/channel.ts'
import type { EventSpool } from '../link/event-spool.ts'
import { rememberedSecrets, SecretMemory } from '../runtime/secret-memory.ts'
import type { BeaconListener } from './job-processes.ts'

interface BackgroundSetup {
  readonly config: MinionConfig
  readonly channel: Channel
  readonly events: EventSpool
  readonly log: Logger
  readonly signal: AbortSignal
  grains(): Uint8Array
  masterSettings(): Uint8Array | undefined
  /** Resolves when the job has ended. */
  run(call: Call, own: OwnRun): Promise<void>
  /** Resolves when the beacon's process has ended, with how it ended. */
  runSaltBeacon(order: SaltBeaconOrder, listener: BeaconListener): Promise<string>
  /** The same for the process that keeps the engines. */
  runEngines(): Promise<string>
}

const MINE_ENTRY = '__mine_interval'
const SAVED_POLL_MS = 1000
const BEACON_RESTART_MS = { first: 1000, most: 300_000 }
const ENGINES_RESTART_MS = { first: 1000, most: 30_000 }
const PILLAR_RETRY_MS = { first: 10_000, most: 3600_000 }

/** What a minion does unasked: its start event, `startup_states`, its schedule, the mine, beacons and engines. */
export class BackgroundTasks {
  /** Only the keys that configure these tasks. */
  #pillar = new Dict()
  #pillarKnown = false
  #scheduler: Scheduler | undefined
  #beacons: Beacons | undefined
  #mineFunctions = new Dict()
  readonly #refresh = coalesce(() =>
    this.#apply().catch((error: unknown) => this.setup.log.error(describeError(error))),
  )

  constructor(private readonly setup: BackgroundSetup) {}

  /** The configuration's own tasks begin at once, whether or not a master answers. */
  async start(): Promise<void> {
    const { config, signal, log } = this.setup
    const saved = [savedSchedulePath(config.paths.data), savedBeaconsPath(config.paths.data)]
    for (const path of saved) watchFile(path, { interval: SAVED_POLL_MS }, () => void this.#refresh())
    signal.addEventListener('abort', () => {
      for (const path of saved) unwatchFile(path)
      this.#scheduler?.stop()
      this.#beacons?.stop()
    })
    if (enginesOf(config.opts).length > 0) void this.#keepEngines()
    await this.#refresh()
    try {
      await this.#announceStart()
      const startup = startupCall(config.options)
      const work: Promise<unknown>[] = []
      if (config.options.pillar_at_start) work.push(this.#loadPillar())
      if (startup) work.push(this.setup.run(startup, { reported: true }))
      await Promise.all(work)
    } catch (error) {
      if (!signal.aborted) log.error(describeError(error))
    }
  }

  /** Each job that fetches the minion's own pillar passes this on, so a change needs no more than any such job. */
  pillarFetched(pillar: Dict): void {
    this.#pillar = backgroundKeysOf(pillar)
    this.#pillarKnown = true
    void this.#refresh()
  }

  async #keepEngines(): Promise<void> {
    const { log, signal, runEngines } = this.setup
    for (const backoff = new Backoff(ENGINES_RESTART_MS.first, ENGINES_RESTART_MS.most); !signal.aborted; ) {
      const ending = await runEngines()
      await pause(backoff.next(), signal)
      if (!signal.aborted) log.error(`the engines process ended (${ending}); starting it again`)
    }
  }

  async #announceStart(): Promise<void> {
    const { config, channel, signal } = this.setup
    const event = { ticket: randomUUID(), tag: `salt/minion/${config.id}/start`, data: encodeValue(new Dict()) }
    await channel.request('event', event, { persist: true, signal })
  }

  async #loadPillar(): Promise<void> {
    const { config, channel, signal, grains, log } = this.setup
    const backoff = new Backoff(PILLAR_RETRY_MS.first, PILLAR_RETRY_MS.most)
    const pillarenv = config.opts.get('pillarenv')
    const query = { saltenv: config.options.saltenv, pillarenv: typeof pillarenv === 'string' ? pillarenv : undefined }
    while (!this.#pillarKnown && !signal.aborted) {
      try {
        const { parts, secrets } = await channel.request(
          'pillar',
          { ...query, ticket: randomUUID(), grains: grains() },
          { persist: true, signal },
        )
        const pillar = new Dict(parts.flatMap((part) => [...decodeDict(part)]))
        await this.#remember(pillar, secrets)
        this.pillarFetched(pillar)
      } catch (error) {
        if (!signal.aborted) log.warning(`the schedule, beacons and mine in pillar are not loaded: ${messageOf(error)}`)
        await pause(backoff.next(), signal)
      }
    }
  }

  /** So that even the first job masks them, though it may ask for no pillar. */
  #remember(pillar: Dict, decrypted: readonly Secret[]): Promise<void> {
    const config = withMasterSettings(this.setup.config, this.setup.masterSettings())
    const memory = SecretMemory.of(config, this.setup.log)
    memory.note([...decrypted, ...secretsUnderKeys(pillar, config.options.secret_keys)])
    return memory.savePillar()
  }

  #sendEvent(tag: string, data: Dict): Promise<void> {
    const { config, channel, events, log, masterSettings } = this.setup
    const secrets = rememberedSecrets(withMasterSettings(config, masterSettings()), log)
    return fleetAccess(channel, events, secrets).sendEvent(tag, data)
  }

  /** The scheduler and the beacons are loaded only by a minion that has some. */
  async #apply(): Promise<void> {
    const { config, log, signal } = this.setup
    const isWhole = this.#pillarKnown
    const mineFunctions = config.options.mine_enabled
      ? backgroundEntries('mine_functions', config.opts, this.#pillar)
      : new Dict()
    const schedule = wholeSchedule(config.opts, this.#pillar, config.paths.data)
    if (mineFunctions.size > 0) schedule.set(MINE_ENTRY, mineEntry(config.options))
    const beacons = wholeBeacons(config.opts, this.#pillar, config.paths.data)
    const times = join(config.paths.data, 'schedule-times-v1.json')
    if (schedule.size > 0 || existsSync(times)) this.#scheduler ??= await this.#openScheduler(times)
    if (beacons.size > 0)
      this.#beacons ??= new (await import('../beacons/beacons.ts')).Beacons(
        config,
        (tag, data) => this.#sendEvent(tag, data),
        (name, module) => this.#saltBeacon(name, module),
        log,
      )
    if (signal.aborted) return
    this.#scheduler?.update(schedule, isWhole)
    this.#updateMineIfChanged(mineFunctions)
    this.#beacons?.update(beacons)
  }

  /** The daemon runs no code of Salt's or the tree's, so such a beacon has a process of its own, which logs its faults. */
  #saltBeacon(name: string, module: string): Beacon {
    return async ({ settings, intervalMs, signal, emit }) => {
      const order = { name, module, intervalMs, config: encodeValue(asList(settings)) }
      const listener: BeaconListener = { signal, onEvent: ({ suffix, data }) => emit(suffix, decodeDict(data)) }
      const backoff = new Backoff(BEACON_RESTART_MS.first, BEACON_RESTART_MS.most)
      while (!signal.aborted) {
        const startedAt = performance.now()
        const ending = await this.setup.runSaltBeacon(order, listener)
        if (ending === 'status 0' || performance.now() - startedAt > BEACON_RESTART_MS.most) backoff.reset()
        await pause(backoff.next(), signal)
      }
    }
  }

  async #openScheduler(timesPath: string): Promise<Scheduler> {
    const { config, log, run } = this.setup
    const [{ Scheduler }, { FileMemory }] = await Promise.all([
      import('../../shared/schedule/scheduler.ts'),
      import('../../shared/schedule/memory.ts'),
    ])
    return new Scheduler({
      log,
      memory: new FileMemory(timesPath, log),
      run: ({ call, name, reported, returners }) =>
        run(call, { schedule: name, reported, returners: { ...returners, settings: encodeValue(returners.settings) } }),
      runningElsewhere: (name) =>
        runningJobs(config.paths.data).filter(({ schedule }) => schedule === namePart(name)).length,
    })
  }

  /** The first functions are run by their entry's `run_on_start`. */
  #updateMineIfChanged(functions: Dict): void {
    const { config, log, run } = this.setup
    const before = this.#mineFunctions
    this.#mineFunctions = functions
    if (before.size === 0 || functions.size === 0 || equals(before, functions)) return
    const call = { fun: 'mine.update', positional: [], named: new Dict() }
    run(call, { schedule: MINE_ENTRY, reported: config.options.mine_return_job }).catch((error: unknown) =>
      log.error(`cannot update the mine: ${describeError(error)}`),
    )
  }
}

function mineEntry({ mine_interval, mine_return_job }: MinionOptions): Dict {
  return Dict.of({
    function: 'mine.update',
    minutes: mine_interval,
    run_on_start: true,
    return_job: mine_return_job,
    maxrunning: 2,
  })
}

function startupCall({ startup_states, sls_list, top_file }: MinionOptions): Call | undefined {
  const named = Dict.of({ queue: true })
  if (startup_states === 'highstate') return { fun: 'state.highstate', positional: [], named }
  if (startup_states === 'sls') return { fun: 'state.sls', positional: [sls_list], named }
  return startup_states === 'top' ? { fun: 'state.top', positional: [top_file], named } : undefined
}
