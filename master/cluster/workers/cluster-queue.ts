import { LRUCache } from 'lru-cache'
import { FileChecks } from '../../../modules/pillar/compile/file-checks.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { BRINE_VERSION } from '../../../shared/base/version.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { QueueStats, RenderQueue, Task, TaskKind, TaskOutput } from '../../core/pillar/render-queue.ts'
import type { RenderReport } from '../../core/pillar/tasks.ts'
import { type Member, membersUp } from '../members/member.ts'
import type { Membership } from '../members/membership.ts'
import { rendersAlike } from '../members/tree-differences.ts'
import type { TreeWatch } from '../trees/tree-watch.ts'
import type { RenderOutcome } from './protocol.ts'
import type { RenderRequests } from './render-requests.ts'

type RenderTask = Task<'pillar.render'>
type Answered = Exclude<RenderOutcome, { kind: 'declined' }>

/** How long a part that a worker could not answer for is rendered on the master without asking. */
const LOCAL_ONLY_MS = 10_000

export interface ClusterQueueParts {
  readonly local: RenderQueue
  readonly requests: RenderRequests
  readonly membership: Membership
  readonly trees: TreeWatch
  readonly log: Logger
}

/**
 * The work queue of a master in a cluster. Renders go to workers, and whatever they cannot do goes to its own threads.
 * Digests, which are seconds old, only choose a worker. What makes its answer count is that each file that it read is
 * the same here, by a check that began after the answer came.
 */
export class ClusterQueue implements RenderQueue {
  readonly #files = new FileChecks()
  readonly #localOnly = new LRUCache<string, true>({ max: 1000, ttl: LOCAL_ONLY_MS })
  /** Workers that went silent, by instance. Each gets nothing until a heartbeat later than this time. */
  readonly #silent = new LRUCache<string, number>({ max: 1000 })
  readonly #counts = { completed: 0, takenBack: 0, discarded: 0, lost: 0 }

  constructor(private readonly parts: ClusterQueueParts) {}

  async run<Kind extends TaskKind>(task: Task<Kind>): Promise<TaskOutput<Kind>> {
    // A merge costs less than sending its pieces would.
    const report = task.kind === 'pillar.render' ? await this.#delegate(task as RenderTask) : undefined
    return (report as TaskOutput<Kind> | undefined) ?? (await this.parts.local.run(task))
  }

  stats(): QueueStats {
    const remote = { workers: this.#fitWorkers().length, running: this.parts.requests.count(), ...this.#counts }
    return { ...this.parts.local.stats(), remote }
  }

  async close(): Promise<void> {
    await Promise.all([this.parts.local.close(), this.parts.requests.close()])
  }

  /** Undefined if the master must render it. */
  async #delegate(task: RenderTask): Promise<RenderReport | undefined> {
    const { requests, trees } = this.parts
    if (this.#fitWorkers().length === 0 || this.#localOnly.has(partOf(task))) return undefined
    // Workers keep no mirrors.
    if ('git' in task.input.spec) return undefined
    // A worker of an earlier release has no lane for it.
    if (task.lane === 'nested') return undefined
    // A command may read the tree and leave no record of it, so for an impure render the whole tree is compared first.
    const { pureOnly } = task.input
    const tree = pureOnly ? undefined : await trees.pillar.fresh()
    const worker = this.#choose()
    if (worker === undefined || (!pureOnly && tree === undefined)) return undefined
    const outcome = await requests.send(worker, { task: withoutGit(task), tree })
    if (outcome === undefined || outcome.kind === 'declined') return this.#noteUnanswered(worker, outcome === undefined)
    return this.#accept(outcome, worker, task)
  }

  #noteUnanswered(worker: Member, silent: boolean): undefined {
    const { membership, log } = this.parts
    if (silent && !this.#isSilent(worker))
      log.warning(`no word from the worker ${worker.name}: this master renders what it had been given`)
    this.#silent.set(worker.instance, membership.roster?.takenAt ?? worker.seenAt)
    this.#counts.takenBack++
  }

  async #accept(outcome: Answered, worker: Member, task: RenderTask): Promise<RenderReport | undefined> {
    const reason = await this.#whyDiscard(outcome, task)
    if (reason !== undefined) {
      this.parts.log.info(`a render by the worker ${worker.name} is done again here: ${reason}`)
      this.#localOnly.set(partOf(task), true)
      this.#counts.discarded++
      return undefined
    }
    if (outcome.kind === 'lost') {
      this.#counts.lost++
      throw new BrineError(outcome.code, outcome.message)
    }
    this.#counts.completed++
    return { ...outcome.report, worker: worker.name }
  }

  async #whyDiscard(outcome: Answered, task: RenderTask): Promise<string | undefined> {
    if (outcome.kind === 'lost') {
      // The edit that the worker has not seen may be the very one that fixes this.
      const tree = await this.parts.trees.pillar.fresh()
      return tree !== undefined && tree === outcome.tree ? undefined : 'its pillar tree differs'
    }
    const { needsMaster, readings, result } = outcome.report
    if (needsMaster) return 'it reads the mine, or asks about the fleet'
    if (task.input.pins.git?.layout.gitfs.length && readings.roots.some(({ tree }) => tree === 'file_roots'))
      return 'it reads the state tree, which is in git'
    // A worker that lacks a program or a key must not fail a pillar that the master can render.
    if (!task.input.pureOnly && 'reason' in result && result.code !== 'limit')
      return `it failed there: ${result.reason}`
    const path = await this.#files.firstChanged(readings, task.input.pins, this.#files.now())
    return path === undefined ? undefined : `its copy of ${path} differs`
  }

  /** The fit worker that has the least of this master's work for its size. */
  #choose(): Member | undefined {
    const load = ({ instance, threads }: Member): number =>
      (this.parts.requests.count(instance) + Math.random()) / threads
    return this.#fitWorkers()
      .map((worker) => ({ worker, load: load(worker) }))
      .sort((a, b) => a.load - b.load)[0]?.worker
  }

  #fitWorkers(): Member[] {
    const { membership, trees, requests } = this.parts
    if (!requests.ready) return []
    return membersUp(membership.roster?.members ?? [], 'worker').filter(
      (each) => each.version === BRINE_VERSION && rendersAlike(trees.latest, each.trees) && !this.#isSilent(each),
    )
  }

  #isSilent({ instance, seenAt }: Member): boolean {
    return seenAt <= (this.#silent.get(instance) ?? 0)
  }
}

function withoutGit(task: RenderTask): RenderTask {
  return { ...task, input: { ...task.input, pins: { ...task.input.pins, git: undefined } } }
}

function partOf({ input: { spec, pureOnly } }: RenderTask): string {
  return JSON.stringify({ ...spec, defaults: undefined, pureOnly })
}
