import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError, describeError } from '../../../shared/base/errors/brine-error.ts'
import { oneLine } from '../../../shared/base/text/terminal.ts'
import { compileGlob, type GlobMatcher } from '../../../shared/data/python/glob.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { decodeArguments, encodeArguments } from '../../../shared/protocol/job.ts'
import type { Secrets } from '../../../shared/secrets/secrets.ts'
import { parseSaltUrl } from '../../../shared/system/files/salt-url.ts'
import { expandWildcards } from '../../../shared/system/files/tree.ts'
import { type Attempt, digest, RepeatableClient } from '../../control/client/repeatable-client.ts'
import { type BusEvent, realDataOf, realTagOf, sizeOf } from '../../core/event.ts'
import { EVENT_MEMORY_MS, type TaskQueue, type TaskQueues } from '../../core/task-queues.ts'
import { sendToFleet } from '../fleet-job.ts'
import { type ActingCaller, acting, type RunnerCaller } from '../runner.ts'
import { runUnattended } from '../runners/call.ts'
import { type Rule, rulesOf } from '../settings.ts'
import { callWheel } from '../wheel.ts'
import { RateLimit } from './rate-limit.ts'
import { parseReactions, type Reaction } from './reactions.ts'
import { renderReaction } from './render-reaction.ts'

const RENDER_MS = 60_000
/** A flood of events must not become a flood of log lines. */
const SAME_ERRORS_PER_MINUTE = 10

type Run = Pick<Attempt, 'key' | 'signal'>

/** A runner that a reaction calls, as it waits for its turn. */
interface RunnerTask extends Pick<BusEvent, 'tag' | 'depth'> {
  readonly key: string
  readonly name: string
  readonly fun: string
  readonly args: Uint8Array
}

/**
 * Each rule takes its events in order, in a queue of its own, so a slow or broken one holds up no other. In a cluster
 * every master offers every event, and the queues are shared.
 */
export class Reactor {
  readonly #rules: readonly (Rule & { readonly matches: GlobMatcher; readonly queue: TaskQueue<BusEvent> })[]
  readonly #runners: TaskQueue<RunnerTask>
  readonly #actions: RateLimit
  readonly #errorLimit = new RateLimit(SAME_ERRORS_PER_MINUTE)

  constructor(
    private readonly caller: RunnerCaller,
    private readonly queues: TaskQueues,
  ) {
    const { options } = caller.config
    const limits = { capacity: options.reactor_worker_hwm, rememberMs: EVENT_MEMORY_MS }
    this.#rules = rulesOf(options).map((rule) => {
      const name = `reactor-${digest([rule.pattern, rule.files])}`
      const queue = queues.open(name, { ...limits, width: 1 }, (event: BusEvent, signal) =>
        this.#follow(rule.files, event, { key: `${name} ${event.id}`, signal }),
      )
      return { ...rule, matches: compileGlob(rule.pattern), queue }
    })
    this.#runners = queues.open(
      'reactor-runners',
      { ...limits, width: options.reactor_worker_threads },
      (task, signal) => this.#callRunner(task, signal),
    )
    this.#actions = new RateLimit(options.reactor_rate_limit)
  }

  offer(event: BusEvent): void {
    for (const { files, queue } of this.#rules.filter(({ matches }) => matches(realTagOf(event)))) {
      void this.#guarded(files.join(', '), event, async () => {
        if (!(await queue.add(event.id, event, sizeOf(event))))
          throw new BrineError('limit', 'too many events are waiting for it')
      })
    }
  }

  async #follow(references: readonly string[], event: BusEvent, { key, signal }: Run): Promise<void> {
    for (const [index, reference] of references.entries()) {
      await this.#guarded(reference, event, async () => {
        for (const file of filesOf(reference)) {
          const run = { key: `${key} ${index} ${file}`, signal }
          const caller = this.#callerFor(event.depth + 1, { ...run, matchBy: 'contents' })
          await this.#guarded(file, event, () => this.#react(file, event, run, caller), caller.secrets)
        }
      })
    }
  }

  async #react(file: string, event: BusEvent, { key, signal }: Run, caller: ActingCaller): Promise<void> {
    const { depth, secrets } = caller
    const data = realDataOf(event, secrets)
    // A template can go round by itself, through `saltutil.runner`, and declare nothing.
    if (event.depth > this.caller.config.options.reactor_max_depth) throw this.#tooDeep()
    const rendered = await inTime(renderReaction(file, realTagOf(event), data, caller))
    const reactions = parseReactions(rendered)
    if (reactions.length === 0) return
    this.#refuseLoop(file, depth, data)
    for (const [index, reaction] of reactions.entries()) {
      const origin = {
        name: secrets.maskText(`'${reaction.id}' of ${file}`),
        key: `${key} ${index}`,
        tag: event.tag,
        depth,
      }
      const marked = { ...reaction, call: secrets.markArguments(reaction.call) }
      await this.#guarded(origin.name, event, () => this.#start(marked, origin, signal), secrets)
    }
  }

  #callerFor(depth: number, attempt: Attempt): ActingCaller {
    const { config, master } = this.caller
    return {
      ...acting(this.caller),
      depth,
      master: this.queues.areShared ? new RepeatableClient(config.paths, attempt) : master,
    }
  }

  /** Depth is lost where a loop passes through a file, a beacon or a key, so the rate is limited too. */
  #refuseLoop(file: string, depth: number, data: Dict): void {
    const { reactor_max_depth, reactor_rate_limit } = this.caller.config.options
    if (depth > reactor_max_depth) throw this.#tooDeep()
    const id = data.get('id')
    if (this.#actions.admits(`${file}\0${typeof id === 'string' ? id : ''}`)) return
    throw new BrineError(
      'limit',
      `it has acted ${reactor_rate_limit} times in a minute on events from one source, which looks like a loop (reactor_rate_limit)`,
    )
  }

  #tooDeep(): BrineError {
    const { reactor_max_depth } = this.caller.config.options
    return new BrineError(
      'limit',
      `a chain of ${reactor_max_depth} reactions led to the event, which looks like a loop (reactor_max_depth)`,
    )
  }

  async #start(reaction: Reaction, origin: Omit<RunnerTask, 'fun' | 'args'>, signal: AbortSignal): Promise<void> {
    const { call } = reaction
    const caller = this.#callerFor(origin.depth, { key: origin.key, signal, matchBy: 'order' })
    if (reaction.kind === 'local') {
      const { jid } = await sendToFleet(call, reaction.dispatch, caller)
      if (jid === undefined) throw new BrineError('failed', 'no minions matched its target')
    } else if (reaction.kind === 'wheel') await callWheel(call, caller.master)
    else {
      const task = { ...origin, fun: call.fun, args: encodeArguments(call) }
      if (!(await this.#runners.add(task.key, task, task.args.length)))
        throw new BrineError('limit', 'too many runners are waiting for their turn')
    }
  }

  #callRunner(task: RunnerTask, signal: AbortSignal): Promise<void> {
    const { name, key, fun, args, depth } = task
    const caller = this.#callerFor(depth, { key, signal, matchBy: 'contents' })
    const call = { fun, ...decodeArguments(args) }
    caller.secrets.add(call.secrets ?? [])
    return this.#guarded(name, task, () => runUnattended(call, caller), caller.secrets)
  }

  async #guarded(
    name: string,
    event: Pick<BusEvent, 'tag'>,
    work: () => Promise<void>,
    secrets?: Secrets,
  ): Promise<void> {
    await work().catch((error: unknown) => {
      const reason = describeError(error)
      this.#logFailure(name, event, secrets?.maskText(reason) ?? reason)
    })
  }

  #logFailure(name: string, { tag }: Pick<BusEvent, 'tag'>, reason: string): void {
    if (this.#errorLimit.admits(`${name}\0${reason.slice(0, 200)}`))
      this.caller.log.error(`the reaction ${oneLine(name)} failed for the event ${oneLine(tag)}: ${reason}`)
  }
}

function filesOf(reference: string): string[] {
  const found = parseSaltUrl(reference, 'base') === undefined ? expandWildcards(reference) : []
  return found.length > 0 ? found : [reference]
}

async function inTime<T>(rendering: Promise<T>): Promise<T> {
  const done = new AbortController()
  const late = pause(RENDER_MS, done.signal).then(() => {
    throw new BrineError('limit', `it did not render in ${RENDER_MS / 1000} s`)
  })
  return Promise.race([rendering, late]).finally(() => done.abort())
}
