import { join as shellLine } from 'shlex'
import { pause } from '../../shared/base/async/wait.ts'
import { BrineError, isExpected } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { parseKey } from '../../shared/system/crypto/keys.ts'
import { outcomesAcrossRestarts } from '../control/client/across-restarts.ts'
import { submit } from '../control/client/jobs.ts'
import { HANDOVERS, type Handover, packHandover, unpackHandover } from '../core/keys/handovers.ts'
import { isSameKey } from '../core/keys/key-ring.ts'
import { kindOf, type MinionKind } from '../core/keys/key-text.ts'
import type { MinionKey, Outcome } from '../core/store.ts'
import { causeOf } from './fleet-job.ts'
import { withHostLock } from './host-lock.ts'
import { DESCRIBE_PLATFORM, INSTALL_MS, MINION_BIN, type MinionPackages, parsePlatform } from './minion-package.ts'
import type { RunnerCaller } from './runner.ts'

const POLL_MS = 500

const OTHER = { brine: 'salt', salt: 'brine' } as const
const unitOf = (kind: MinionKind): string => `${kind}-minion.service`

export interface Installation {
  readonly packages: MinionPackages
  readonly masterFinger: string
}

/**
 * Hands one id from one of a host's minions to the other. The key changes in a single write, once the new minion is
 * waiting at the master, and the old minion is stopped only by the new. So wherever this is cut short, a running minion
 * has the id.
 */
export class HostHandover {
  readonly #id: string

  constructor(
    /** The key that was accepted when the run began. */
    private readonly key: MinionKey,
    private readonly timeoutMs: number,
    private readonly caller: RunnerCaller,
  ) {
    this.#id = key.id
  }

  /** Undefined if there is none, or it was of a key that has since been deleted. */
  async record(): Promise<Handover | undefined> {
    const record = await this.caller.master.ask('record', { collection: HANDOVERS, key: this.#id })
    const handover = record === null ? undefined : unpackHandover(record.value)
    return isSameKey(handover?.keys[kindOf(this.key)], this.key) ? handover : undefined
  }

  /** Does `work` while no other run changes the host, unless one has changed it since this run began. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    return withHostLock(this.#id, this.timeoutMs, this.caller, async () => {
      const { minions } = await this.caller.master.ask('minions', { target: this.#id, targetType: 'list' })
      if (minions[0]?.kind !== kindOf(this.key))
        throw new BrineError('failed', 'its key was deleted, or changed by another migration, meanwhile')
      return work()
    })
  }

  async toBrine(installation: Installation): Promise<void> {
    const brine = await explained(`${unitOf('salt')} is still in charge`, () => this.#install(installation))
    await this.#handOver({ salt: this.key, brine }, 'brine', true)
  }

  /** If the Brine minion is down, it waits for a salt-minion that someone has started on the host. */
  async toSalt(isConnected: boolean): Promise<void> {
    const handover = await this.record()
    if (handover === undefined) throw new BrineError('not_found', 'it has no Salt key, since it was not migrated')
    await this.#handOver(handover.keys, 'salt', isConnected)
  }

  /** The last step, which is all that is left once the key has changed. */
  async finish(keys: Handover['keys'], to: MinionKind): Promise<void> {
    await explained(`${unitOf(to)} is in charge, but ${unitOf(OTHER[to])} may still be running`, async () => {
      await this.#stop(OTHER[to])
      await this.#save({ keys, isOffered: true, isDone: true })
    })
  }

  async #install({ packages, masterFinger }: Installation): Promise<MinionKey> {
    const { ret_port, publish_port } = this.caller.config.options
    await this.#shell(
      `looking for ${unitOf('salt')}, under systemd`,
      `systemctl is-active ${unitOf('salt')}`,
      this.timeoutMs,
    )
    const described = await this.#shell(
      'asking what system it runs',
      shellLine(['sh', '-ec', DESCRIBE_PLATFORM]),
      this.timeoutMs,
    )
    const chosen = await packages.choose(parsePlatform(described))
    const source = `salt://${chosen.path}`
    const path = await this.#call('cp.cache_file', Dict.of({ path: source }), INSTALL_MS)
    if (typeof path !== 'string' || path === '') throw new BrineError('not_found', `it could not fetch ${source}`)
    await this.#shell('installing the package', shellLine(['sh', '-ec', chosen.install, 'sh', path]), INSTALL_MS)

    const configDir = await this.#call('config.get', Dict.of({ key: 'config_dir', omit_pillar: true }), this.timeoutMs)
    const configure = shellLine([
      ...[`${MINION_BIN}/brine-minion`, '--from-salt', str(configDir || '/etc/salt')],
      ...[`--id=${this.#id}`, '--master-finger', masterFinger],
      ...['--master-port', String(ret_port), '--publish-port', String(publish_port)],
    ])
    const printed = await this.#shell("taking over Salt's settings", configure, this.timeoutMs)
    return { id: this.#id, algorithm: 'x25519', publicKey: parseKey('public', printed, 'what brine-minion printed') }
  }

  async #handOver(keys: Handover['keys'], to: MinionKind, isConnected: boolean): Promise<void> {
    const [old, wanted, unit] = [keys[OTHER[to]], keys[to], unitOf(to)]
    let mayHaveChanged = false
    try {
      await this.#save({ keys, isOffered: false, isDone: false })
      const start = `systemctl enable ${unit} && systemctl restart ${unit}`
      if (isConnected) await this.#shell(`starting ${unit}`, start, this.timeoutMs)
      await this.#until(`${unit} did not reach the master`, async () => (await this.record())?.isOffered === true)
      mayHaveChanged = true
      await this.#until('the minion did not stop running jobs', () => this.#replaceKey(old, wanted, !isConnected))
      // More than a ping: it takes files too, and brings the grains of custom modules.
      await this.#call('saltutil.sync_all', new Dict(), this.timeoutMs)
    } catch (error) {
      if (!isExpected(error)) throw error
      await explained(`${error.message}. Undoing that failed too`, async () => {
        if (mayHaveChanged) await this.#replaceKey(wanted, old, true)
        if (isConnected) await this.#stop(to)
      })
      throw new BrineError('failed', `${unitOf(OTHER[to])} is still in charge: ${error.message}`)
    }
    await this.finish(keys, to)
  }

  /** False if the minion is running a job, whose report would be lost. */
  async #replaceKey(from: MinionKey, to: MinionKey, interrupt: boolean): Promise<boolean> {
    const result = await this.caller.master.ask('replaceKey', { from, to, interrupt })
    if (result === 'stale') throw new BrineError('failed', 'its key was deleted or changed meanwhile')
    return result === 'replaced'
  }

  /**
   * Leaves the other kind to start at boot. A job goes to whichever minion has the id, so the command itself makes sure
   * that none stops its own service.
   */
  async #stop(kind: MinionKind): Promise<void> {
    const unit = unitOf(kind)
    const script = `if grep -qF /${unit} /proc/self/cgroup; then echo 'it has the id again' >&2; exit 1; fi
systemctl enable ${unitOf(OTHER[kind])} || exit
if systemctl cat ${unit} >/dev/null 2>&1; then systemctl disable --now ${unit}; fi`
    // systemd gives a service 90 s to stop before it kills it.
    await this.#shell(`stopping ${unit}`, script, this.timeoutMs + 90_000)
  }

  async #save(handover: Handover): Promise<void> {
    await this.caller.master.ask('putRecord', { collection: HANDOVERS, key: this.#id, value: packHandover(handover) })
  }

  async #until(failure: string, isDone: () => Promise<boolean>): Promise<void> {
    const deadline = performance.now() + this.timeoutMs
    while (!(await isDone())) {
      if (performance.now() > deadline) throw new BrineError('failed', `${failure} within ${this.timeoutMs / 1000} s`)
      await pause(POLL_MS)
    }
  }

  /** Gives the command's standard output. */
  async #shell(doing: string, cmd: string, limitMs: number): Promise<string> {
    const result = resultOf(await this.#run('cmd.run_all', Dict.of({ cmd, python_shell: true }), limitMs))
    if (!(result instanceof Dict)) throw new BrineError('failed', `${doing} failed: ${str(result)}`)
    if (result.get('retcode') === 0) return str(result.get('stdout') ?? '')
    throw new BrineError('failed', `${doing} failed: ${str(result.get('stderr') || (result.get('stdout') ?? ''))}`)
  }

  async #call(fun: string, named: Dict, limitMs: number): Promise<Value> {
    const outcome = await this.#run(fun, named, limitMs)
    if (outcome?.status === 'succeeded') return resultOf(outcome)
    throw new BrineError('failed', `${fun} failed: ${str(resultOf(outcome))}`)
  }

  /** Undefined if the job has not ended in time. It is then cancelled. */
  async #run(fun: string, named: Dict, limitMs: number): Promise<Outcome | undefined> {
    const { master, depth } = this.caller
    const args = encodeArguments({ positional: [], named })
    const ttlMs = this.timeoutMs
    const { jid } = await submit(
      { target: this.#id, targetType: 'list', fun, args, ttlMs, cause: causeOf(depth) },
      master,
    )
    if (jid === undefined) throw new BrineError('failed', 'its key was deleted meanwhile')
    const outcomes = outcomesAcrossRestarts(jid, ttlMs, master)
    const ended = new AbortController()
    try {
      const first = await Promise.race([outcomes.next(), pause(limitMs, ended.signal)])
      if (first && !first.done) return first.value
      await master.ask('cancel', { jid })
      return undefined
    } finally {
      ended.abort()
      // Nothing more is wanted of it, so a later fault is of no interest.
      outcomes.return(undefined).catch(() => {})
    }
  }
}

function resultOf(outcome: Outcome | undefined): Value {
  return outcome?.payload ? fromPayload(outcome.payload) : 'the minion did not answer in time'
}

/** Leads the message of a failure with what it means for the host. */
async function explained<T>(consequence: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (error) {
    if (!isExpected(error)) throw error
    throw new BrineError('failed', `${consequence}: ${error.message}`)
  }
}
