import { BrineError, describeError } from '../../shared/base/errors/brine-error.ts'
import { WorkerThread } from '../../shared/system/process/worker-thread.ts'
import { clock } from '../core/clock.ts'
import type { Store, StoreOperations, StoreOptions } from '../core/store.ts'
import type { Batch, Operation, OperationResult, ThreadSetup } from './store-thread.ts'

/** The store of a single master. SQLite's calls block, so it lives on a thread of its own. */
export async function openSqliteStore(path: string, options: StoreOptions = {}): Promise<Store> {
  const thread = new ThreadClient({ path, options })
  const forward =
    <Name extends keyof StoreOperations>(name: Name) =>
    (...args: Parameters<StoreOperations[Name]>) =>
      thread.ask(name, args) as Promise<ReturnType<StoreOperations[Name]>>
  /** The master asks what is overdue several times a second, and with this the thread is left to sleep. */
  let nextExpiry: Promise<unknown> | undefined
  const queueing = <Name extends 'addJob' | 'release'>(name: Name) => {
    return (...args: Parameters<StoreOperations[Name]>) => {
      // Whatever is read after this sees the write.
      nextExpiry = undefined
      return forward(name)(...args)
    }
  }
  async function overdue(now: number): ReturnType<Store['overdue']> {
    nextExpiry ??= thread.ask('nextExpiry', [])
    if (now < Number(await nextExpiry)) return []
    nextExpiry = undefined
    return forward('overdue')(now)
  }
  const store: Store = {
    identity: forward('identity'),
    keys: forward('keys'),
    keysOf: forward('keysOf'),
    allGrains: forward('allGrains'),
    grainsOf: forward('grainsOf'),
    job: forward('job'),
    jobs: forward('jobs'),
    deliveries: forward('deliveries'),
    outcomes: forward('outcomes'),
    owed: forward('owed'),
    overdue,
    openRollouts: forward('openRollouts'),
    latestHighstates: forward('latestHighstates'),
    highstatesOf: forward('highstatesOf'),
    sightings: forward('sightings'),
    mine: forward('mine'),
    record: forward('record'),
    records: forward('records'),
    outbox: forward('outbox'),
    events: forward('events'),
    lastEvent: forward('lastEvent'),
    size: forward('size'),
    putSightings: forward('putSightings'),
    updateMine: forward('updateMine'),
    release: queueing('release'),
    cancel: forward('cancel'),
    offerKey: forward('offerKey'),
    moveKey: forward('moveKey'),
    replaceKey: forward('replaceKey'),
    putGrains: forward('putGrains'),
    addJob: queueing('addJob'),
    claim: forward('claim'),
    withdraw: forward('withdraw'),
    addReport: forward('addReport'),
    addEvent: forward('addEvent'),
    putRecord: forward('putRecord'),
    deleteRecord: forward('deleteRecord'),
    clearOutbox: forward('clearOutbox'),
    prune: forward('prune'),
    failed: thread.failed,
    generation: () => String(epoch),
    async backup(target) {
      await thread.ask('backup', [target])
    },
    close: () => thread.close(),
  }
  const { epoch } = await store.identity()
  return store
}

/** A commit costs as much as dozens of writes. So after a batch of this many, the next is given time to fill. */
const LARGE_BATCH = { operations: 4, intervalMs: 5 }

interface Waiter {
  resolve(value: unknown): void
  reject(error: Error): void
}

/** Sends the thread one batch at a time. What is asked in the meantime forms the next, so commits grow with the load. */
class ThreadClient {
  readonly failed: Promise<never>
  readonly #thread: WorkerThread<Batch, OperationResult[], OperationResult>
  readonly #waiters = new Map<number, Waiter>()
  #next: Operation[] = []
  #busy = false
  #filling: NodeJS.Timeout | undefined
  #lastId = 0
  #ended: BrineError | undefined
  #announceFailure: (error: BrineError) => void = () => {}

  constructor(setup: ThreadSetup) {
    this.failed = new Promise((_resolve, reject) => {
      this.#announceFailure = reject
    })
    // Every caller is told too, so nobody is obliged to listen here.
    this.failed.catch(() => {})
    this.#thread = new WorkerThread('store-thread', { data: setup, onNotice: (result) => this.#settle(result) })
    void this.#thread.ended.then((error) => this.#fail(error))
  }

  ask(name: Operation['name'], args: readonly unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#ended !== undefined) throw this.#ended
      const id = ++this.#lastId
      this.#waiters.set(id, { resolve, reject })
      this.#next.push({ id, name, args })
      if (this.#next.length === 1) queueMicrotask(() => this.#flush())
    })
  }

  async close(): Promise<void> {
    const closed = this.ask('close', [])
    this.#ended ??= new BrineError('unavailable', 'the master is stopping')
    // A store that has failed has nothing left to close.
    await closed.catch(() => {})
    await this.#thread.close()
  }

  #flush(): void {
    if (this.#busy || this.#filling !== undefined || this.#next.length === 0) return
    this.#busy = true
    if (this.#next.length >= LARGE_BATCH.operations) {
      this.#filling = setTimeout(() => {
        this.#filling = undefined
        this.#flush()
      }, LARGE_BATCH.intervalMs)
    }
    this.#thread.ask({ operations: this.#next, now: clock.now() }).then(
      (results) => this.#take(results),
      (error: BrineError) => this.#fail(error),
    )
    this.#next = []
  }

  #take(results: readonly OperationResult[]): void {
    for (const result of results) this.#settle(result)
    this.#busy = false
    this.#flush()
  }

  #settle(result: OperationResult): void {
    const waiter = this.#waiters.get(result.id)
    this.#waiters.delete(result.id)
    if ('value' in result) waiter?.resolve(result.value)
    else waiter?.reject(new BrineError(result.code, result.message))
  }

  /** The thread has rejected a batch, or it is gone: through a crash, or because it was closed. */
  #fail(error: BrineError): void {
    if (this.#thread.isRunning) {
      this.#ended = error
      void this.#thread.close()
    }
    this.#ended ??= new BrineError('failed', `the store cannot be used: ${describeError(error.cause ?? error)}`)
    if (this.#ended.code === 'failed') this.#announceFailure(this.#ended)
    for (const waiter of this.#waiters.values()) waiter.reject(this.#ended)
    this.#waiters.clear()
  }
}
