import { runningJobs } from '../../modules/agent/running-jobs.ts'
import { type BUILT_IN_BEACONS, unknownBeacon } from '../../modules/agent/saved-beacons.ts'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import { positive } from '../../shared/config/common-options.ts'
import { saltPythonOf } from '../../shared/config/python-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { defaulted, optional } from '../../shared/data/params/params.ts'
import { dict, flag, oneOrMore, readAs, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { callsStateFunction } from '../../shared/protocol/compound.ts'
import { NamedTasks } from '../../shared/schedule/named-tasks.ts'
import { FaultLog } from '../../shared/system/log/fault-log.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import type { Beacon } from './beacon.ts'
import { certInfo } from './cert-info.ts'
import { inotify } from './inotify.ts'
import { journald } from './journald.ts'
import { diskusage, load, memusage, ps, service } from './polled.ts'

const BEACONS: ReadonlyMap<string, Beacon> = new Map(
  Object.entries({ cert_info: certInfo, diskusage, inotify, journald, load, memusage, ps, service } satisfies Record<
    (typeof BUILT_IN_BEACONS)[number],
    Beacon
  >),
)

const COMMON = {
  beacon_module: optional(text, 'The kind of beacon, where its name is not one.'),
  interval: defaulted(positive, 1, 'Seconds between looks.'),
  enabled: defaulted(flag, true, 'False keeps it without running it.'),
  disable_during_state_run: defaulted(
    flag,
    false,
    'Say nothing while states run, which keeps a reactor from answering its own changes.',
  ),
}

/** Of events that come faster than the master or the spool takes them. */
const MAX_UNSENT = 10_000

/** Watches the host, and tells the master. */
export class Beacons {
  readonly #tasks: NamedTasks
  #queue: Promise<void> = Promise.resolve()
  #unsent = 0
  readonly #drops: FaultLog

  constructor(
    private readonly config: MinionConfig,
    private readonly send: (tag: string, data: Dict) => Promise<void>,
    /** Gives a beacon that is not built in. */
    private readonly inSalt: (name: string, module: string) => Beacon,
    private readonly log: Logger,
  ) {
    this.#drops = new FaultLog(log)
    this.#tasks = new NamedTasks('beacon', (name, spec, signal) => this.#run(name, spec, signal), log)
  }

  /** The entry `enabled` is no beacon, and turns them all on or off. */
  update(beacons: Dict): void {
    const isOn = flag.read(beacons.get('enabled') ?? true) !== false
    this.#tasks.update(new Dict([...beacons].filter(([name]) => isOn && name !== 'enabled')))
  }

  stop(): void {
    this.#tasks.stop()
  }

  async #run(name: string, spec: Value, signal: AbortSignal): Promise<void> {
    const settings = new Dict(readAs(oneOrMore(dict), spec, 'its settings').flatMap((item) => [...item]))
    const { beacon_module = name, interval, enabled, disable_during_state_run } = readOptions(COMMON, settings)
    for (const key of Object.keys(COMMON)) settings.delete(key)
    if (!BEACONS.has(beacon_module) && saltPythonOf(this.config.opts) === undefined) throw unknownBeacon(beacon_module)
    const beacon = BEACONS.get(beacon_module) ?? this.inSalt(name, beacon_module)
    const emit = (suffix: string, data: Dict): void => {
      if (disable_during_state_run && runningJobs(this.config.paths.data).some(({ fun }) => callsStateFunction(fun)))
        return
      this.#enqueue(`salt/beacon/${this.config.id}/${name}/${suffix}`, data)
    }
    if (enabled) await beacon({ settings, signal, emit, log: this.log, intervalMs: interval * 1000 })
  }

  #enqueue(tag: string, data: Dict): void {
    if (this.#unsent >= MAX_UNSENT) {
      this.#noteDrop(`${MAX_UNSENT} others are waiting to be sent`)
      return
    }
    this.#unsent++
    this.#queue = this.#queue
      .then(() => this.send(tag, data))
      .then(() => this.#drops.clear())
      .catch((error: unknown) => this.#noteDrop(messageOf(error)))
      .finally(() => this.#unsent--)
  }

  #noteDrop(reason: string): void {
    this.#drops.report(`a beacon's event was dropped: ${reason}`)
  }
}
