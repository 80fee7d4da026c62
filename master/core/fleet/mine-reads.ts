import { LRUCache } from 'lru-cache'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { MineFinding, MineQuery } from '../../../shared/protocol/mine.ts'
import { digestOfFindings, type MineDigests } from '../pillar/mine-readings.ts'
import type { Store } from '../store.ts'
import { type Fleet, resolveTarget } from './resolve-target.ts'

/** Long enough for a fleet's burst of requests. */
const KEPT_MS = 10_000
const MAX_KEPT_BYTES = 32 * 2 ** 20
const BYTES_PER_FINDING = 300

interface Read {
  readonly findings: readonly MineFinding[]
  readonly digest: string | undefined
}

/** A pillar target would let one minion guess at another's secrets, and a pillar that reads the mine would never finish. */
export function refusePillarTarget(): never {
  throw new BrineError('unsupported', 'the mine cannot be targeted by pillar')
}

/** Reads the mine for minions and their pillars. Those that ask the same share one read, until the mine, keys or grains change. */
export class MineReads {
  readonly #underWay = new Map<string, Promise<Read>>()
  readonly #kept = new LRUCache<string, Read>({
    maxSize: MAX_KEPT_BYTES,
    sizeCalculation: ({ findings }, key) =>
      findings.reduce(
        (bytes, { payload }) => bytes + BYTES_PER_FINDING + payload.length,
        key.length + BYTES_PER_FINDING,
      ),
    ttl: KEPT_MS,
    ttlAutopurge: true,
  })
  #writes = 0

  constructor(
    private readonly store: Pick<Store, 'mine'>,
    private readonly fleet: Omit<Fleet, 'pillar'>,
  ) {
    for (const kind of ['mine', 'missed'] as const) fleet.peers.on(kind, () => void this.#writes++)
  }

  /** A write is acknowledged only once this resolves, so that no master then serves what it had read before. */
  async noteWrite(): Promise<void> {
    this.#writes++
    this.fleet.peers.send('mine', {})
    await this.fleet.peers.sync()
  }

  /** Whoever may read them. */
  async findings(query: MineQuery): Promise<readonly MineFinding[]> {
    return (await this.#read(query)).findings
  }

  readonly digests: MineDigests = async (query) => (await this.#read(query)).digest

  async #read({ target, targetType, delimiter, names }: MineQuery): Promise<Read> {
    const { ring, grains, peers } = this.fleet
    await peers.sync()
    const key = JSON.stringify([this.#writes, ring.changes, grains.changes, target, targetType, delimiter, names])
    const known = this.#kept.get(key) ?? this.#underWay.get(key)
    if (known !== undefined) return known
    const reading = this.#readStore({ target, targetType, delimiter, names })
    this.#underWay.set(key, reading)
    const read = await reading.finally(() => this.#underWay.delete(key))
    this.#kept.set(key, read)
    return read
  }

  async #readStore(query: MineQuery): Promise<Read> {
    const { minions } = await resolveTarget(query, { ...this.fleet, pillar: { forTargeting: refusePillarTarget } })
    const findings = await this.store.mine(minions, query.names)
    const isOpen = findings.every(({ readers }) => readers === undefined)
    return { findings, digest: isOpen ? digestOfFindings(findings) : undefined }
  }
}
