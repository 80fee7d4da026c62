import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { listOf, nonEmptyText, readAs } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { BoundedQueue } from '../bounded-queue.ts'
import type { Minion } from './service.ts'

/** SLS names by environment. */
export type Assigned = Map<string, string[]>

type TopsSource = (minion: Minion, timeoutMs: number) => Promise<Assigned>

/** A classifier is a program of its own for each minion, and a whole fleet may ask at once. */
const MAX_RUNNING = 16
const MAX_WAITING = 100_000

/** The states that `master_tops` assigns, beside those of the top files. Nothing is cached. */
export class MasterTops {
  readonly #sources: ReadonlyMap<string, TopsSource>
  readonly #queue = new BoundedQueue(MAX_RUNNING, MAX_WAITING)

  constructor(
    option: Dict,
    private readonly timeoutMs: number,
  ) {
    this.#sources = readTopsSources(option)
  }

  get isConfigured(): boolean {
    return this.#sources.size > 0
  }

  /** Throws if any source fails, since a highstate without its states would pass for a whole one. */
  async assignedTo(minion: Minion): Promise<Assigned> {
    const assigned: Assigned = new Map()
    for (const [name, source] of this.#sources) {
      const found = await this.#inTurn(() => source(minion, this.timeoutMs)).catch((error: unknown) => {
        // The lines of the output, which an error would quote, may hold the node's parameters.
        throw new BrineError('failed', `master_tops (${name}): ${messageOf(error).split('\n')[0]}`)
      })
      for (const [saltenv, names] of found)
        assigned.set(saltenv, [...new Set([...(assigned.get(saltenv) ?? []), ...names])])
    }
    return assigned
  }

  #inTurn(work: () => Promise<Assigned>): Promise<Assigned> {
    return new Promise((resolve, reject) => {
      if (!this.#queue.add(() => work().then(resolve, reject), 0))
        reject(new BrineError('limit', 'too many minions are waiting for it'))
    })
  }
}

/** Throws for a source that Brine lacks, or one that is wrongly configured. */
export function readTopsSources(option: Dict): Map<string, TopsSource> {
  return new Map(Array.from(option, ([name, config]) => [str(name), readSource(str(name), config)]))
}

function readSource(name: string, config: Value): TopsSource {
  if (name === 'ext_nodes') return externalNodes(readAs(nonEmptyText, config, "'ext_nodes' of option 'master_tops'"))
  throw new BrineError(
    'unsupported',
    `option 'master_tops': '${name}' is not built in (ext_nodes).${didYouMean(name, ['ext_nodes'])}`,
  )
}

function externalNodes(command: string): TopsSource {
  return async ({ id }, timeoutMs) => {
    const { classify } = await import('../../../modules/pillar/external/command.ts')
    const node = await classify(command, { id, timeoutMs })
    const classes = node.get('classes') ?? null
    if (classes === null) return new Map()
    const names = readAs(listOf(nonEmptyText), classes instanceof Dict ? [...classes.keys()] : classes, "its 'classes'")
    return new Map([[readAs(nonEmptyText, node.get('environment') ?? 'base', "its 'environment'"), names]])
  }
}
