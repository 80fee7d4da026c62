import { pause } from '../../shared/async/bell.ts'
import { BrineError, describeError } from '../../shared/errors/brine-error.ts'
import { parseSaltUrl } from '../../shared/files/salt-url.ts'
import { expandWildcards } from '../../shared/files/tree.ts'
import { oneLine } from '../../shared/output/terminal.ts'
import { compileGlob, type GlobMatcher } from '../../shared/python/glob.ts'
import type { Dict } from '../../shared/values/dict.ts'
import { type BusEvent, dataOf } from '../events/event.ts'
import { sendToFleet } from '../orchestration/fleet-job.ts'
import { callWheel } from '../orchestration/wheel.ts'
import type { Caller } from '../runners/runner.ts'
import { RateLimit } from './rate-limit.ts'
import { parseReactions, type Reaction } from './reactions.ts'
import { renderReaction } from './render-reaction.ts'
import { type Rule, rulesOf } from './settings.ts'
import { runUnattended } from './unattended.ts'
import { WorkLine } from './work-line.ts'

const RENDER_MS = 60_000
/** A flood of events must not become a flood of log lines. */
const SAME_COMPLAINTS_PER_MINUTE = 10

/** Each rule takes its events in order, in a line of its own, so a slow or broken one holds up no other. */
export class Reactor {
  readonly #rules: readonly (Rule & { readonly matches: GlobMatcher; readonly line: WorkLine })[]
  readonly #runners: WorkLine
  readonly #actions: RateLimit
  readonly #complaints = new RateLimit(SAME_COMPLAINTS_PER_MINUTE)

  constructor(private readonly caller: Caller) {
    const { options } = caller.config
    this.#rules = rulesOf(options).map((rule) => ({
      ...rule,
      matches: compileGlob(rule.pattern),
      line: new WorkLine(1, options.reactor_worker_hwm),
    }))
    this.#runners = new WorkLine(options.reactor_worker_threads, options.reactor_worker_hwm)
    this.#actions = new RateLimit(options.reactor_rate_limit)
  }

  offer(event: BusEvent): void {
    for (const { files, line } of this.#rules.filter(({ matches }) => matches(event.tag))) {
      if (!line.add(() => this.#follow(files, event), sizeOf(event)))
        this.#complain(files.join(', '), event, new BrineError('limit', 'too many events are waiting for it'))
    }
  }

  async #follow(references: readonly string[], event: BusEvent): Promise<void> {
    for (const reference of references) {
      await this.#guarded(reference, event, async () => {
        for (const file of filesOf(reference)) await this.#guarded(file, event, () => this.#react(file, event))
      })
    }
  }

  async #react(file: string, event: BusEvent): Promise<void> {
    const caller = { ...this.caller, depth: event.depth + 1 }
    const data = dataOf(event)
    // A template can go round by itself, through `saltutil.runner`, and declare nothing.
    if (event.depth > caller.config.options.reactor_max_depth) throw this.#tooDeep()
    const rendered = await inTime(renderReaction(file, event.tag, data, caller))
    const reactions = parseReactions(rendered, (message) => caller.log.warning(`${file}: ${message}`))
    if (reactions.length === 0) return
    this.#refuseLoop(file, caller.depth, data)
    for (const reaction of reactions) {
      const name = `'${reaction.id}' of ${file}`
      const start = () => this.#guarded(name, event, () => this.#start(reaction, caller))
      if (reaction.kind !== 'runner') await start()
      else if (!this.#runners.add(start, sizeOf(event)))
        this.#complain(name, event, new BrineError('limit', 'too many runners are waiting for their turn'))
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

  async #start(reaction: Reaction, caller: Caller): Promise<void> {
    if (reaction.kind === 'local') {
      const { jid } = await sendToFleet(reaction.call, reaction.dispatch, caller)
      if (jid === undefined) throw new BrineError('failed', 'no minions matched its target')
    } else if (reaction.kind === 'wheel') await callWheel(reaction.call, caller.master)
    else await runUnattended(reaction.call, caller)
  }

  async #guarded(name: string, event: BusEvent, work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) => this.#complain(name, event, error))
  }

  #complain(name: string, { tag }: BusEvent, error: unknown): void {
    const reason = describeError(error)
    if (this.#complaints.admits(`${name}\0${reason.slice(0, 200)}`))
      this.caller.log.error(`the reaction ${oneLine(name)} failed for the event ${oneLine(tag)}: ${reason}`)
  }
}

function filesOf(reference: string): string[] {
  const found = parseSaltUrl(reference, 'base') === undefined ? expandWildcards(reference) : []
  return found.length > 0 ? found : [reference]
}

function sizeOf({ data, payload }: BusEvent): number {
  return data.length + (payload?.length ?? 0)
}

async function inTime<T>(rendering: Promise<T>): Promise<T> {
  const done = new AbortController()
  const late = pause(RENDER_MS, done.signal).then(() => {
    throw new BrineError('limit', `it did not render in ${RENDER_MS / 1000} s`)
  })
  return Promise.race([rendering, late]).finally(() => done.abort())
}
