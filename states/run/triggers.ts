import { hash } from 'node:crypto'
import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { appendTo } from '../../shared/base/collections/append-to.ts'
import { ifPresent, isSystemError, messageOf } from '../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { Chunk } from '../compile/lower.ts'
import type { Graph } from './graph.ts'
import type { Group } from './target-index.ts'

export type TriggerKind = 'watch' | 'onchanges' | 'listen'

interface Handler {
  readonly chunk: Chunk
  readonly kind: TriggerKind
}

export function triggerKindOf(requisite: string): TriggerKind | undefined {
  return requisite.startsWith('watch') ? 'watch' : requisite.startsWith('onchanges') ? 'onchanges' : undefined
}

/**
 * The triggers whose handlers have yet to succeed: an empty file for each, made durable before the change that causes it,
 * and removed when its handler succeeds. So a handler runs at least once however the run ends.
 *
 * The calls are synchronous so that a parallel state cannot start its change while another's trigger is half written.
 */
export class PendingTriggers {
  readonly #folder: string
  readonly #graph: Graph
  readonly #inherited: ReadonlySet<string>
  readonly #onDisk: Set<string>
  #wiring: Wiring | undefined
  /** The states that have changed, or are about to. */
  readonly #armed = new Set<Chunk>()
  /** How many armed states each group has, and how many such groups each trigger has. */
  readonly #holds = new Map<Group | string, number>()

  constructor(
    dataDirectory: string,
    graph: Graph,
    private readonly log: Logger,
  ) {
    this.#folder = join(dataDirectory, 'triggers.v1')
    this.#graph = graph
    this.#inherited = new Set(ifPresent(() => readdirSync(this.#folder)))
    this.#onDisk = new Set(this.#inherited)
  }

  /** Whether an earlier run left this handler a trigger. */
  isPending(chunk: Chunk, kind: TriggerKind): boolean {
    return this.#inherited.size > 0 && this.#inherited.has(this.#nameOf({ chunk, kind }))
  }

  /** `source` is about to change the host. */
  arm(source: Chunk): void {
    if (this.#armed.has(source)) return
    this.#armed.add(source)
    const names = this.#shift(source, 1).filter((name) => !this.#onDisk.has(name))
    if (names.length === 0) return
    this.#tolerating(() => {
      if (mkdirSync(this.#folder, { recursive: true, mode: 0o700 }) !== undefined) flush(dirname(this.#folder))
      for (const name of names) {
        writeFileSync(join(this.#folder, name), '', { mode: 0o600 })
        this.#onDisk.add(name)
      }
      flush(this.#folder)
    })
  }

  /** `source` failed, or changed nothing after all. */
  disarm(source: Chunk): void {
    if (!this.#armed.delete(source)) return
    for (const name of this.#shift(source, -1)) if (!this.#inherited.has(name)) this.#remove(name)
  }

  markHandled(chunk: Chunk, kind: TriggerKind): void {
    if (this.#onDisk.size > 0) this.#remove(this.#nameOf({ chunk, kind }))
  }

  /** Gives the triggers that got their first hold, or lost their last. */
  #shift(source: Chunk, by: 1 | -1): string[] {
    const crosses = (held: Group | string): boolean => {
      const count = (this.#holds.get(held) ?? 0) + by
      this.#holds.set(held, count)
      return count === Math.max(by, 0)
    }
    const { groupsOf, handlersOf } = this.#wired
    const handlers = (groupsOf.get(source) ?? []).filter(crosses).flatMap((group) => handlersOf.get(group) ?? [])
    return handlers.map((handler) => this.#nameOf(handler)).filter(crosses)
  }

  #remove(name: string): void {
    if (this.#onDisk.delete(name)) this.#tolerating(() => rmSync(join(this.#folder, name), { force: true }))
  }

  /** The name counts only among `names`, so that correcting a handler's command does not lose its trigger. */
  #nameOf({ chunk, kind }: Handler): string {
    const name = (this.#wired.siblings.get(identityOf(chunk))?.length ?? 0) > 1 ? chunk.name : ''
    return hash('sha256', JSON.stringify([kind, identityOf(chunk), name]))
  }

  get #wired(): Wiring {
    this.#wiring ??= wire(this.#graph)
    return this.#wiring
  }

  /** A full disk must not stop the run that would clear it. */
  #tolerating(write: () => void): void {
    try {
      write()
    } catch (error) {
      if (!isSystemError(error)) throw error
      this.log.error(`Cannot keep the record of pending triggers: ${messageOf(error)}`)
    }
  }
}

interface Wiring {
  readonly groupsOf: Map<Chunk, Group[]>
  readonly handlersOf: Map<Group, Handler[]>
  readonly siblings: Map<string, Chunk[]>
}

function wire(graph: Graph): Wiring {
  const wiring: Wiring = { groupsOf: new Map(), handlersOf: new Map(), siblings: new Map() }
  for (const chunk of graph.chunks) {
    appendTo(wiring.siblings, identityOf(chunk), chunk)
    for (const requisite of graph.requisitesOf(chunk)) {
      const kind = triggerKindOf(requisite.kind)
      if (kind !== undefined) appendTo(wiring.handlersOf, requisite.group, { chunk, kind })
    }
  }
  for (const { listener, group } of graph.listens)
    appendTo(wiring.handlersOf, group, { chunk: listener, kind: 'listen' })
  for (const group of wiring.handlersOf.keys()) for (const source of group) appendTo(wiring.groupsOf, source, group)
  return wiring
}

function identityOf({ sls, module, id }: Chunk): string {
  return JSON.stringify([sls ?? '', module, id])
}

function flush(folder: string): void {
  const descriptor = openSync(folder, 'r')
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}
