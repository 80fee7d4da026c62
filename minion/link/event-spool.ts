import { readdir, readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { Backoff } from '../../shared/base/async/backoff.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { BrineError, hasCode, messageOf, unlessMissing } from '../../shared/base/errors/brine-error.ts'
import { pack, unpack } from '../../shared/protocol/frames.ts'
import { MAX_EVENT_BYTES, MAX_TAG_LENGTH } from '../../shared/protocol/limits.ts'
import type { Body } from '../../shared/protocol/messages.ts'
import { nextJid } from '../../shared/protocol/names.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { Channel, RequestOptions } from './channel.ts'
import { retryUntilDone } from './retry.ts'

type Event = Body<'event'>

/** How long a sender waits for the master before it leaves its event to the daemon. */
const PATIENCE_MS = 3000
const LIMIT = { events: 10_000, bytes: 64 * 2 ** 20 }
/** A file's place in the order, its size, and its event's ticket. */
const NAME = /^(\d{20})-(\d+)-/

/**
 * Sends a minion's events in order, and keeps on disk those that the master has not taken. The daemon and its jobs share
 * the folder, and two of them may send one event: the master knows it again by its ticket.
 */
export class EventSpool {
  /** Set in the daemon, which goes on offering what is kept. */
  #daemonSignal: AbortSignal | undefined
  #isDraining = false
  #hasNew = false

  constructor(
    private readonly folder: string,
    private readonly channel: Channel,
    private readonly log: Logger,
  ) {}

  /** Resolves once the master has the event, or else the spool. */
  async send(event: Event): Promise<void> {
    checkSize(event)
    if (!this.#isDraining && (await this.#sendInTime(event))) return
    await this.#keep(event)
    if (this.#daemonSignal !== undefined) this.drain(this.#daemonSignal)
  }

  /** For the daemon: offers all that is kept, until the master has it or `signal` aborts. */
  drain(signal: AbortSignal): void {
    this.#daemonSignal = signal
    this.#hasNew = true
    if (!this.#isDraining) void this.#drain(signal)
  }

  async #drain(signal: AbortSignal): Promise<void> {
    this.#isDraining = true
    const retry = {
      warning: 'kept events will be offered again',
      backoff: new Backoff(500, 10_000),
      log: this.log,
      signal,
    }
    while (this.#hasNew && !signal.aborted) {
      this.#hasNew = false
      await retryUntilDone(() => this.#sendKept({ persist: true, signal }), retry)
    }
    this.#isDraining = false
  }

  /** False if the master is away, or cannot store the event now. */
  async #sendInTime(event: Event): Promise<boolean> {
    const done = new AbortController()
    const { signal } = done
    const sending = async (): Promise<boolean> => {
      await this.#sendKept({ signal })
      signal.throwIfAborted()
      await this.channel.request('event', event, { signal })
      return true
    }
    try {
      return await Promise.race([sending(), pause(PATIENCE_MS, signal).then(() => false)])
    } catch (error) {
      if (hasCode(error, 'unavailable')) return false
      throw error
    } finally {
      done.abort()
    }
  }

  async #sendKept(options: RequestOptions): Promise<void> {
    for (const name of await this.#names()) {
      options.signal?.throwIfAborted()
      const path = join(this.folder, name)
      const bytes = await unlessMissing(readFile(path))
      if (bytes === undefined) continue
      try {
        await this.channel.request('event', readEvent(bytes), options)
      } catch (error) {
        if (!hasCode(error, 'invalid', 'limit')) throw error
        this.log.error(`the event in ${path} is dropped, since the master will never take it: ${messageOf(error)}`)
      }
      await rm(path, { force: true })
    }
  }

  async #keep(event: Event): Promise<void> {
    const bytes = pack(event)
    const kept = (await this.#names()).map((name) => NAME.exec(name) ?? [])
    const size = kept.reduce((sum, [, , length]) => sum + Number(length), bytes.length)
    if (kept.length >= LIMIT.events || size > LIMIT.bytes)
      throw new BrineError(
        'unavailable',
        `the master is away, and ${kept.length} events already wait for it in ${this.folder}`,
      )
    await makePrivateDirectory(this.folder)
    await writePrivateFile(join(this.folder, `${nextJid(kept.at(-1)?.[1])}-${bytes.length}-${event.ticket}`), bytes)
  }

  /** Oldest first. */
  async #names(): Promise<string[]> {
    return ((await unlessMissing(readdir(this.folder))) ?? []).filter((name) => NAME.test(name)).sort()
  }
}

/** What the master would refuse is refused now, while its sender can be told. */
function checkSize(event: Event): void {
  for (const { tag, data } of [event, event.real ?? event]) {
    if (tag.length === 0 || tag.length > MAX_TAG_LENGTH)
      throw new BrineError('invalid', `an event's tag must have 1 to ${MAX_TAG_LENGTH} characters`)
    if (data.length > MAX_EVENT_BYTES) throw new BrineError('limit', `an event may take up to ${MAX_EVENT_BYTES} bytes`)
  }
}

function readEvent(bytes: Uint8Array): Event {
  try {
    return unpack(bytes) as Event
  } catch {
    throw new BrineError('invalid', 'its file is damaged')
  }
}
