import { lookup } from 'node:dns/promises'
import { Notifier } from '../../../shared/base/async/wait.ts'
import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import { type Address, parseAddress, showAddress } from '../redis/settings.ts'
import type { Server } from './cluster-status.ts'

export interface Visited<Reading> extends Server {
  readonly reading?: Reading
}

interface Visit<Reading> {
  readonly aliases: string[]
  reading?: Reading
  fault?: string
}

/** Work that may start more work, and is waited for only so long. */
export class PendingProbes {
  readonly #done = new Notifier()
  #open = 0
  #isOver = false

  /** `work` must not reject. Nothing starts once the time is up. */
  start(work: () => Promise<unknown>): void {
    if (this.#isOver) return
    this.#open++
    void work().finally(() => {
      if (--this.#open === 0) this.#done.notify()
    })
  }

  async finish(withinMs: number): Promise<void> {
    if (this.#open > 0) await this.#done.wait(withinMs)
    this.#isOver = true
  }
}

/** Asks each server of one kind as soon as it is heard of, so that one that hangs delays no other. */
export class Crawl<Reading extends { readonly id: string }> {
  readonly #visits = new Map<string, Visit<Reading>>()

  constructor(
    private readonly pending: PendingProbes,
    private readonly ask: (address: Address) => Promise<Reading>,
  ) {}

  visit(...addresses: readonly string[]): void {
    for (const text of addresses) {
      const address = parseAddress(text)
      if (address === undefined || this.#visits.has(text)) continue
      const visit: Visit<Reading> = { aliases: [text], fault: 'it does not answer' }
      this.#visits.set(text, visit)
      this.pending.start(() => numericAddressesOf(address).then((numbers) => visit.aliases.push(...numbers)))
      this.pending.start(async () => {
        try {
          visit.reading = await this.ask(address)
          visit.fault = undefined
        } catch (error) {
          visit.fault = messageOf(error).replace(/^.* is unreachable: /, '')
        }
      })
    }
  }

  /** Options name a server one way and Sentinels another. Each is given once, by a spelling that reached it if any did. */
  servers(): Visited<Reading>[] {
    const servers: Visited<Reading>[] = []
    const visits = [...this.#visits].sort(([, a], [, b]) => Number(!a.reading) - Number(!b.reading))
    for (const [address, { aliases, reading, fault }] of visits) {
      const same = servers.find((other) =>
        reading?.id ? reading.id === other.reading?.id : aliases.some((alias) => other.aliases.includes(alias)),
      )
      if (same === undefined) servers.push({ address, aliases: [...aliases], reading, fault })
      else servers[servers.indexOf(same)] = { ...same, aliases: [...same.aliases, ...aliases] }
    }
    return servers.sort((a, b) => a.address.localeCompare(b.address, 'en', { numeric: true }))
  }
}

async function numericAddressesOf({ host, port }: Address): Promise<string[]> {
  const found = await lookup(host, { all: true }).catch(() => [])
  return found.map(({ address }) => showAddress({ host: address, port }))
}
