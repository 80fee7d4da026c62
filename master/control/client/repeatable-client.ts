import { AsyncLocalStorage } from 'node:async_hooks'
import { createHash } from 'node:crypto'
import { Backoff } from '../../../shared/base/async/backoff.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { pack } from '../../../shared/protocol/frames.ts'
import type { MasterPaths } from '../../core/config.ts'
import type { JobCause } from '../../core/store.ts'
import type { OperatorRequestType, Principal, Question, Response } from '../protocol/messages.ts'
import { MasterClient } from './client.ts'

/**
 * How a job is known again in a later attempt. `order` suits a fixed list of jobs, even if their arguments hold the time.
 * A template or a runner may skip one the second time, so its jobs go by their `contents`, and its events by their tags.
 */
export type MatchBy = 'order' | 'contents'

export interface Attempt {
  /** The same in each attempt at one task. */
  readonly key: string
  readonly matchBy: MatchBy
  /** Aborts when the task has passed to another master. Every request then fails. */
  readonly signal: AbortSignal
  /** Is added to each job. */
  readonly cause?: JobCause
  readonly onBehalfOf?: Principal
}

/** A part of a task, within which requests are counted. */
class Scope {
  readonly #counts = new Map<string, number>()

  constructor(
    readonly client: RepeatableClient,
    private readonly key: string,
    readonly matchBy: MatchBy,
  ) {}

  /** A name for the next thing of this kind. */
  next(kind: unknown): string {
    const name = digest([this.key, kind])
    const count = (this.#counts.get(name) ?? 0) + 1
    this.#counts.set(name, count)
    return `${name}-${count}`
  }
}

const scopes = new AsyncLocalStorage<Scope>()

/**
 * The master's client for a task that may be run again after a crash. It gives each job and event a name that the next
 * attempt arrives at too, so that attempt follows the jobs that were sent, and sends only the rest.
 */
export class RepeatableClient extends MasterClient {
  override readonly patienceMs = 300_000
  /** Whether a request has found the store away. Work that then failed may be worth another attempt. */
  hasMetOutage = false
  readonly #whole: Scope

  constructor(
    paths: MasterPaths,
    private readonly attempt: Attempt,
  ) {
    super(paths, attempt.onBehalfOf)
    this.#whole = new Scope(this, attempt.key, attempt.matchBy)
  }

  /** Counts the requests of `work` apart from all others, so that a later attempt may skip it. `key` names that part. */
  within<T>(name: string, matchBy: MatchBy, work: (key: string) => Promise<T>): Promise<T> {
    const key = this.#scope.next(['part', name])
    return scopes.run(new Scope(this, key, matchBy), work, key)
  }

  override async ask<T extends OperatorRequestType>(type: T, body: Question<T>): Promise<Response<T>> {
    const { signal } = this.attempt
    const question = this.#named(type, body)
    const deadline = performance.now() + this.patienceMs
    for (const backoff = new Backoff(200, 5000); ; await pause(backoff.next(), signal)) {
      if (signal.aborted) throw new BrineError('failed', 'another master has taken it over')
      try {
        return await super.ask(type, question)
      } catch (error) {
        if (!hasCode(error, 'unavailable')) throw error
        this.hasMetOutage ||= !REACHING_FURTHER.has(type)
        if (!RETRIED.has(type) || performance.now() > deadline) throw error
      }
    }
  }

  get #scope(): Scope {
    const scope = scopes.getStore()
    return scope?.client === this ? scope : this.#whole
  }

  #named<T extends OperatorRequestType>(type: T, body: Question<T>): Question<T> {
    const scope = this.#scope
    const once = (contents: unknown): string => scope.next([type, scope.matchBy === 'contents' && contents])
    if (type === 'fireEvent') return { ...body, once: once((body as Question<'fireEvent'>).tag) }
    if (type !== 'submit' && type !== 'submitToMaster') return body
    return { ...body, once: once(body), cause: { ...(body as Question<'submit'>).cause, ...this.attempt.cause } }
  }
}

/** These wait for a store that is away. Each is harmless to repeat. */
const RETRIED: ReadonlySet<OperatorRequestType> = new Set([
  'submit',
  'submitToMaster',
  'fireEvent',
  'events',
  'job',
  'minions',
  'keys',
  'readMine',
])

/** These may also find something else away, such as a git remote. */
const REACHING_FURTHER: ReadonlySet<OperatorRequestType> = new Set(['updateGit', 'explainPillar', 'tracePillar'])

export function digest(data: unknown): string {
  return createHash('sha256').update(pack(data)).digest('hex').slice(0, 32)
}
