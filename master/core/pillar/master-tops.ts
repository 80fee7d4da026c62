import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { MASTER_OPTIONS } from '../../../shared/config/master-options.ts'
import { INSTALL_SALT, saltPythonOf } from '../../../shared/config/python-options.ts'
import { readOptions } from '../../../shared/config/read-options.ts'
import { listOf, nonEmptyText, readAs } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { type Logger, silentLogger } from '../../../shared/system/log/logger.ts'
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
    opts: Dict,
    private readonly timeoutMs: number,
    log: Logger,
  ) {
    this.#sources = readTopsSources(opts, log)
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
export async function checkTopsSources(opts: Dict): Promise<void> {
  for (const name of readTopsSources(opts, silentLogger).keys()) {
    if (name !== 'ext_nodes' && !(await (await saltTop(name, opts, silentLogger)).exists()))
      throw new BrineError('not_found', `option 'master_tops': '${name}' is not built in, nor Salt's, nor in _tops`)
  }
}

function readTopsSources(opts: Dict, log: Logger): Map<string, TopsSource> {
  const { master_tops } = readOptions({ master_tops: MASTER_OPTIONS.master_tops }, opts)
  return new Map(Array.from(master_tops, ([name, config]) => [str(name), readSource(str(name), config, opts, log)]))
}

async function saltTop(name: string, opts: Dict, log: Logger) {
  return (await import('./salt-tops.ts')).openSaltTop(name, opts, log)
}

function readSource(name: string, config: Value, opts: Dict, log: Logger): TopsSource {
  if (name === 'ext_nodes') return externalNodes(readAs(nonEmptyText, config, "'ext_nodes' of option 'master_tops'"))
  if (saltPythonOf(opts) !== undefined)
    return async (minion, timeoutMs) => (await saltTop(name, opts, log)).assignedTo(minion, timeoutMs)
  const advice = didYouMean(name, ['ext_nodes']) || ` For others, ${INSTALL_SALT}.`
  throw new BrineError('unsupported', `option 'master_tops': '${name}' is not built in (ext_nodes).${advice}`)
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
