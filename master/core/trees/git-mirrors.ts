import { setMaxListeners } from 'node:events'
import { coalesce } from '../../../shared/base/async/coalesce.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { describeError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { GitPins, Snapshot } from '../../../shared/system/files/git-pins.ts'
import { isComplete, missingBranches, snapshotOf } from '../../../shared/system/git/environments.ts'
import type { GitSettings } from '../../../shared/system/git/masterless.ts'
import { Mirror, type MirrorState, refsOrReason } from '../../../shared/system/git/mirror.ts'
import { commitOf } from '../../../shared/system/git/objects.ts'
import { FaultLog } from '../../../shared/system/log/fault-log.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { FetchResult } from '../peer-messages.ts'

export interface GitHealth {
  readonly remotes: readonly {
    readonly label: string
    /** Since the last fetch that succeeded. Missing if none has. */
    readonly ageSeconds?: number
    readonly fault?: string
  }[]
  /** Branches that the configuration names and a remote lacks. */
  readonly missing: readonly string[]
}

interface Followed {
  readonly mirror: Mirror
  readonly faults: FaultLog
  readonly fetch: () => Promise<FetchResult>
  state: MirrorState
  isFetching: boolean
  /** Since the last tidying. */
  changes: number
  tidiedAt: number
}

/** How long a run waits for a fetch without which it must fail: the very first, or one of another master's commits. */
const NEEDED_FETCH_MS = 15_000
const TIDY_MS = 3600_000
const TIDY_AFTER_CHANGES = 100

/** Keeps this master's mirrors up to date. Each is fetched by itself, so one that hangs holds up no other. */
export class GitMirrors {
  readonly #followed = new Map<string, Followed>()
  readonly #stop = new AbortController()
  readonly #underWay = new Set<Promise<unknown>>()
  #snapshot: Snapshot = snapshotOf({})
  #firstFetches: Promise<void> | undefined

  /** Serves what earlier fetches left, and begins to fetch. `onChange` hears of each mirror whose refs have moved. */
  static async start(settings: GitSettings, log: Logger, onChange: (mirror: string) => void): Promise<GitMirrors> {
    const mirrors = new GitMirrors(settings, log, onChange)
    await mirrors.#start()
    return mirrors
  }

  private constructor(
    readonly settings: GitSettings,
    private readonly log: Logger,
    private readonly onChange: (mirror: string) => void,
  ) {}

  /** Undefined for the few seconds in which a new remote's first fetch is worth waiting for. */
  get settled(): Snapshot | undefined {
    return this.#firstFetches === undefined ? this.#snapshot : undefined
  }

  async latest(): Promise<GitPins> {
    await this.#firstFetches
    return { layout: this.settings.layout, snapshot: this.#snapshot }
  }

  /** Resolves once what the remotes had at the call is served, or has failed to come. All of them unless `ids` is given. */
  update(ids?: readonly string[]): Promise<FetchResult[]> {
    const wanted = [...this.#followed].filter(([id]) => ids?.includes(id) ?? true)
    return Promise.all(wanted.map(([, { fetch }]) => fetch()))
  }

  /** Fetches the commits of another master's snapshot, if they are not here. Reading one that does not come fails. */
  async obtain({ mirrors }: Snapshot): Promise<void> {
    const obtained = [...this.#followed].map(async ([id, followed]) => {
      const refs = mirrors[id]
      if (typeof refs !== 'object' || (await this.#lacking(followed, Object.values(refs))).length === 0) return
      if ((await followed.fetch()).fault !== undefined) return
      const forcedAway = await this.#lacking(followed, Object.values(refs))
      if (forcedAway.length > 0) await this.#track(followed.mirror.fetchCommits(forcedAway, this.#terms()))
    })
    await withPatience(Promise.allSettled(obtained))
  }

  health(): GitHealth {
    const remotes = Array.from(this.#followed.values(), ({ mirror, state }) => ({
      label: mirror.origin.label,
      ageSeconds: state.fetchedAt && Math.max(0, Math.round((Date.now() - state.fetchedAt) / 1000)),
      fault: state.failure?.reason,
    }))
    return { remotes, missing: missingBranches({ layout: this.settings.layout, snapshot: this.#snapshot }) }
  }

  async close(): Promise<void> {
    this.#stop.abort()
    await Promise.allSettled(this.#underWay)
  }

  async #start(): Promise<void> {
    setMaxListeners(0, this.#stop.signal)
    for (const origin of this.settings.origins) {
      const mirror = new Mirror(this.settings.layout.folder, origin)
      const followed: Followed = {
        mirror,
        faults: new FaultLog(this.log),
        fetch: coalesce(() => this.#track(this.#fetch(followed))),
        state: await mirror.state(),
        isFetching: false,
        changes: 0,
        tidiedAt: performance.now(),
      }
      this.#followed.set(origin.mirror, followed)
    }
    this.#takeSnapshot()
    const all = [...this.#followed.values()]
    const needed = all.filter(({ state }) => state.refs === undefined).map(({ fetch }) => fetch())
    for (const followed of all) void this.#follow(followed)
    if (isComplete(this.#snapshot)) return
    this.#firstFetches = withPatience(Promise.all(needed)).then(() => {
      this.#firstFetches = undefined
    })
  }

  async #follow(followed: Followed): Promise<void> {
    const { signal } = this.#stop
    const { intervalMs } = followed.mirror.origin
    while (!signal.aborted) {
      await followed.fetch()
      // Remotes drift apart, so that a hundred of them are not all fetched at one moment.
      await pause(intervalMs * (1 - Math.random() / 10), signal)
    }
  }

  async #fetch(followed: Followed): Promise<FetchResult> {
    const { mirror, faults, state: before } = followed
    const { mirror: id, label } = mirror.origin
    followed.isFetching = true
    const state = await mirror.fetch(this.#terms()).catch(
      (error: unknown): MirrorState => ({
        ...before,
        failure: { reason: messageOf(error), at: Date.now(), wasSilent: false },
      }),
    )
    followed.isFetching = false
    followed.state = state
    const fault = state.failure?.reason
    if (fault === undefined) faults.clear()
    else if (!this.#stop.signal.aborted) faults.report(`cannot fetch ${label}: ${fault}`)
    const changed = JSON.stringify(state.refs) !== JSON.stringify(before.refs)
    if (changed || state.refs === undefined) this.#takeSnapshot()
    if (changed) this.onChange(id)
    if (fault === undefined) this.#tidyIfDue(followed, changed)
    return { mirror: id, label, changed, fault }
  }

  #tidyIfDue(followed: Followed, changed: boolean): void {
    followed.changes += Number(changed)
    if (followed.changes < TIDY_AFTER_CHANGES && performance.now() - followed.tidiedAt < TIDY_MS) return
    followed.changes = 0
    followed.tidiedAt = performance.now()
    followed.mirror.tidy(this.#stop.signal).catch((error: unknown) => {
      if (!this.#stop.signal.aborted) this.log.warning(describeError(error))
    })
  }

  /** During a fetch, a commit can be here before its files are. */
  async #lacking({ mirror, state, isFetching }: Followed, commits: readonly string[]): Promise<string[]> {
    const known = new Set(Object.values(state.refs ?? {}))
    const others = [...new Set(commits)].filter((commit) => !known.has(commit))
    if (isFetching || state.refs === undefined) return others
    const found = await Promise.all(others.map((commit) => commitOf(mirror.repository, commit)))
    return others.filter((_commit, index) => found[index] === undefined)
  }

  #takeSnapshot(): void {
    const mirrors = Array.from(this.#followed, ([id, { state }]) => [id, refsOrReason(state)] as const)
    this.#snapshot = snapshotOf(Object.fromEntries(mirrors))
  }

  #terms() {
    return { silenceMs: this.settings.silenceMs, signal: this.#stop.signal }
  }

  #track<T>(work: Promise<T>): Promise<T> {
    this.#underWay.add(work)
    return work.finally(() => this.#underWay.delete(work))
  }
}

async function withPatience(work: Promise<unknown>): Promise<void> {
  const over = new AbortController()
  await Promise.race([work, pause(NEEDED_FETCH_MS, over.signal)]).finally(() => over.abort())
}
