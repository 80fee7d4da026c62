import { LRUCache } from 'lru-cache'
import type { Context } from '../../../modules/api/context.ts'
import { bareContext, SaltHost } from '../../../modules/extensions/salt-host.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { masterIdOf } from '../../core/config.ts'
import type { Feed, FeedState } from '../../core/events/returner-records.ts'
import type { RunnerCaller } from '../runner.ts'
import { jobOfReturn } from './entries.ts'
import type { Entry, Returner, Stretch } from './returner.ts'

const FUNCTIONS = { event_return: ['event_return'], master_job_cache: ['save_load', 'returner'] }

/** A returner of Salt's Python. It cannot say what it has, so after a crash it may be given the last entries again. */
export class SaltReturner implements Returner {
  /** The position of the last entry that it took. */
  #taken = 0
  readonly #savedJobs = new LRUCache<string, true>({ max: 10_000 })

  constructor(
    private readonly feed: Feed,
    private readonly caller: RunnerCaller,
  ) {}

  async open({ position }: FeedState): Promise<number> {
    const { option, returner } = this.feed
    for (const name of FUNCTIONS[option]) {
      if (!(await this.#host().defines(await this.#context(), 'returners', `${returner}.${name}`)))
        throw new BrineError('not_found', `Salt's Python has no ${returner}.${name}, or not the library that it needs`)
    }
    return Math.max(position, this.#taken)
  }

  async write(stretch: Stretch): Promise<string[]> {
    if (this.feed.option === 'event_return') {
      const events = Array.from(stretch.entries(), ({ tag, data }) => Dict.of({ tag, data }))
      if (events.length > 0) await this.#call('event_return', events)
    } else for (const entry of stretch.entries()) await this.#cache(entry)
    this.#taken = stretch.through
    return []
  }

  /** The Python process ends by itself once it is idle. */
  async close(): Promise<void> {}

  async #cache(entry: Entry): Promise<void> {
    const jid = str(entry.data.get('jid') ?? '')
    if (!this.#savedJobs.has(jid))
      await this.#call('save_load', jid, (entry.kind === 'job' ? entry : jobOfReturn(entry)).data)
    this.#savedJobs.set(jid, true)
    if (entry.kind === 'return') await this.#call('returner', entry.data)
    this.#taken = entry.position
  }

  async #call(name: string, ...args: Value[]): Promise<void> {
    await this.#host().call(await this.#context(), 'returners', `${this.feed.returner}.${name}`, args)
  }

  #host(): SaltHost {
    return SaltHost.for(this.caller.config.opts, `the returner '${this.feed.returner}'`)
  }

  #context(): Promise<Context> {
    const { config, log } = this.caller
    return bareContext(config.opts.copy().set('id', masterIdOf(config.options)), log)
  }
}
