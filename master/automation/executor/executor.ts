import { LRUCache } from 'lru-cache'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { unlessDropped } from '../../control/client/jobs.ts'
import { PatientClient } from '../../control/client/patient-client.ts'
import type { TaskQueue, TaskQueues } from '../../core/task-queues.ts'
import { FailureLog } from '../failure-log.ts'
import type { RunnerCaller } from '../runner.ts'
import { Shutdown } from '../shutdown.ts'
import { runJob } from './run-job.ts'

/** Each holds a runtime, and perhaps a Python process. The rest stay queued. */
const MAX_RUNNING = 200
/** A task is only a job's id, and the job is in the store. */
const CAPACITY = Number.MAX_SAFE_INTEGER

/** Runs the master's own jobs. In a cluster every master offers each, and whichever is free runs it or takes it over. */
export class Executor {
  readonly shutdown = new Shutdown()
  readonly #direct: TaskQueue<string>
  readonly #ofReactions: TaskQueue<string>
  /** Of the jobs that are running here. */
  readonly #cancellations = new Map<string, AbortController>()
  /** Also of jobs that run elsewhere, and may yet be taken over. */
  readonly #cancelled = new LRUCache<string, true>({ max: 10_000 })

  constructor(
    private readonly caller: RunnerCaller,
    queues: TaskQueues,
  ) {
    const failures = new FailureLog(caller)
    const open = (name: string, width: number): TaskQueue<string> =>
      queues.open(name, { width, capacity: CAPACITY }, async (jid: string, signal) => {
        const cancellation = new AbortController()
        this.#cancellations.set(jid, cancellation)
        if (this.#cancelled.has(jid)) this.#cancel(jid)
        await runJob(jid, {
          caller,
          failures,
          shutdown: this.shutdown,
          signal,
          cancelled: cancellation.signal,
        }).finally(() => this.#cancellations.delete(jid))
      })
    this.#direct = open('master-jobs', MAX_RUNNING)
    this.#ofReactions = open('reactor-jobs', caller.config.options.reactor_worker_threads)
  }

  /** Rejects when the master is gone or silent. */
  async run(): Promise<void> {
    const { master, config } = this.caller
    const patient = new PatientClient(config.paths, new AbortController().signal)
    let offeredThrough = ''
    for await (const page of master.stream('masterJobs', {})) {
      for (const { jid, cancel } of page) {
        if (cancel) this.#cancel(jid)
        if (jid <= offeredThrough) continue
        offeredThrough = jid
        const { job } = (await patient.ask('job', { jid }).catch(unlessDropped)) ?? {}
        // A reaction waits for its wheel function, which must not stand behind long runners.
        const isLimited = job?.cause?.reaction !== undefined && job.fun.startsWith('runner.')
        await (isLimited ? this.#ofReactions : this.#direct).add(jid, jid)
      }
    }
  }

  #cancel(jid: string): void {
    this.#cancelled.set(jid, true)
    this.#cancellations.get(jid)?.abort(new BrineError('failed', 'the job was cancelled'))
  }
}
