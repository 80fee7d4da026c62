import { pause } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError, describeError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { parseSaltUrl } from '../../../shared/system/files/salt-url.ts'
import { expandWildcards } from '../../../shared/system/files/tree.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { type MatchBy, RepeatableClient } from '../../control/client/repeatable-client.ts'
import { type BusEvent, realDataOf, realTagOf } from '../../core/event.ts'
import type { Rule } from '../../core/events/reactor-records.ts'
import type { ReactionSource } from '../../core/store.ts'
import type { FailureLog } from '../failure-log.ts'
import { sendToFleet } from '../fleet-job.ts'
import { outcomeOnMaster, sendToMaster } from '../master-job.ts'
import { type ActingCaller, acting, type RunnerCaller } from '../runner.ts'
import type { Reaction } from './reactions.ts'
import { renderReactions } from './render-reaction.ts'

const RENDER_MS = 60_000

interface Setting {
  readonly rule: Rule
  readonly caller: RunnerCaller
  readonly failures: FailureLog
  readonly records: MasterClient
  /** Aborts when the rule has passed to another master. */
  readonly signal: AbortSignal
}

/**
 * Starts what a rule's files declare for one event, in the order written, and gives the jobs. A reaction that fails is
 * recorded. This rejects only if the event is still to be reacted to, as when the store is away.
 */
export async function react(event: BusEvent, setting: Setting): Promise<string[]> {
  const jobs: string[] = []
  const files = setting.rule.files.flatMap(filesOf)
  for (const [index, file] of files.entries()) {
    const repeat = files.slice(0, index).filter((other) => other === file).length
    jobs.push(...(await new FileReaction(event, file, repeat, setting).run()))
  }
  return jobs
}

function filesOf(reference: string): string[] {
  const found = parseSaltUrl(reference, 'base') === undefined ? expandWildcards(reference) : []
  return found.length > 0 ? found : [reference]
}

class FileReaction {
  readonly #caller: ActingCaller
  readonly #source: ReactionSource
  readonly #starters = new Map<string, ActingCaller>()

  constructor(
    private readonly event: BusEvent,
    private readonly file: string,
    /** Which mention of this file in the rule it is. */
    private readonly repeat: number,
    private readonly setting: Setting,
  ) {
    this.#caller = acting({ ...setting.caller, depth: event.depth + 1 })
    this.#source = { event: event.position, tag: event.tag, rule: setting.rule.pattern, file }
  }

  async run(): Promise<string[]> {
    const template = this.#callerFor('template', 'contents')
    const reactions = await this.#render(template).catch((error: unknown) => {
      if (!template.master.hasMetOutage) return this.#fail(describeError(error))
      const reason = template.secrets.maskText(describeError(error))
      throw new BrineError('unavailable', `the reaction ${this.file} will be rendered again: ${reason}`)
    })
    const jobs: string[] = []
    for (const reaction of reactions ?? []) {
      const jid = await this.#start(reaction).catch((error: unknown) => {
        if (hasCode(error, 'unavailable')) throw error
        return this.#fail(`ID '${reaction.id}': ${describeError(error)}`)
      })
      if (jid !== undefined) jobs.push(jid)
    }
    return jobs
  }

  async #render(template: ActingCaller): Promise<Reaction[]> {
    const { event, file } = this
    const { reactor_max_depth: maxDepth } = this.#caller.config.options
    const tooDeep = `a chain of ${maxDepth} reactions led to the event, which looks like a loop (reactor_max_depth)`
    // A template can go round by itself, through `saltutil.runner`, and declare nothing.
    if (event.depth > maxDepth) throw new BrineError('limit', tooDeep)
    const data = realDataOf(event, this.#caller.secrets)
    const reactions = await inTime(renderReactions(file, realTagOf(event), data, template))
    if (reactions.length > 0 && event.depth >= maxDepth) throw new BrineError('limit', tooDeep)
    return reactions
  }

  async #start(reaction: Reaction): Promise<string> {
    const { kind, call } = reaction
    // An ID may hold the time or a random value, so a reaction is known by its place among those of its function.
    const name = `${kind}.${call.fun}`
    const caller = remember(this.#starters, name, () => this.#callerFor(name, 'order'))
    if (reaction.kind === 'local') {
      const { jid } = await sendToFleet(call, reaction.dispatch, caller)
      if (jid === undefined) throw new BrineError('failed', 'no minions matched its target')
      return jid
    }
    const jid = await sendToMaster(reaction.kind, call, caller)
    // What comes next may be for the minion whose key this accepts.
    if (kind === 'wheel') await outcomeOnMaster(jid, caller.master)
    return jid
  }

  /** `part` names something that this file does, in the same way each time that it meets this event. */
  #callerFor(part: string, matchBy: MatchBy): ActingCaller & { readonly master: RepeatableClient } {
    const { rule, signal } = this.setting
    const key = JSON.stringify([this.event.id, rule.key, this.file, this.repeat, part])
    const attempt = { key, matchBy, signal, cause: { reaction: this.#source } }
    return { ...this.#caller, master: new RepeatableClient(this.#caller.config.paths, attempt) }
  }

  async #fail(reason: string): Promise<undefined> {
    const { failures, records, signal } = this.setting
    signal.throwIfAborted()
    await failures.ofReaction({ ...this.#source, reason: this.#caller.secrets.maskText(reason) }, records)
    return undefined
  }
}

async function inTime<T>(rendering: Promise<T>): Promise<T> {
  const done = new AbortController()
  const late = pause(RENDER_MS, done.signal).then(() => {
    throw new BrineError('limit', `it did not render in ${RENDER_MS / 1000} s`)
  })
  return Promise.race([rendering, late]).finally(() => done.abort())
}
