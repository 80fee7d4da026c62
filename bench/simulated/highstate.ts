import { randomBytes } from 'node:crypto'
import { PieceFetcher } from '../../minion/files/piece-fetcher.ts'
import type { Channel } from '../../minion/link/channel.ts'
import { unpack } from '../../shared/protocol/frames.ts'
import type { Manifest } from '../../shared/protocol/messages.ts'

const SALTENV = 'base'

/** Asks of the master what a real highstate does, and applies nothing. */
export class Highstate {
  /** Of the manifest whose files this minion has. */
  #digest: string | undefined

  constructor(
    private readonly channel: Channel,
    private readonly grains: Uint8Array,
  ) {}

  async run(): Promise<void> {
    await this.#sync()
    await this.channel.request('pillar', { ticket: randomBytes(12).toString('base64url'), grains: this.grains })
  }

  async #sync(): Promise<void> {
    const { digest, manifest } = await this.channel.request('manifest', { saltenv: SALTENV, known: this.#digest })
    if (manifest === undefined) return
    const fetcher = new PieceFetcher(this.channel, SALTENV)
    await Promise.all(
      (unpack(manifest) as Manifest).files.map(async ([path, hash, size, mode]) => {
        let received = 0
        for await (const piece of fetcher.pieces({ hash, size, mode })) received += piece.length
        if (received !== size) throw new Error(`got ${received} of the ${size} bytes of ${path}`)
      }),
    )
    this.#digest = digest
  }
}
