import type { PillarQuery } from '../../../modules/api/agent.ts'
import type { Answer } from '../../../shared/protocol/messages.ts'
import type { KeyRing } from '../keys/key-ring.ts'
import type { Peers } from '../peers.ts'
import type { FileServer } from '../trees/file-server.ts'
import type { Minion, PillarService } from './service.ts'

export interface MinionPillarRequest extends Minion {
  readonly query: PillarQuery
  /** The same in each retry, which then joins the render that is under way. */
  readonly ticket: string
  /** The name of the run's revision. Without it, the trees are read as they are now. */
  readonly revision?: string
}

/** Answers minions' requests for pillar, and keeps the cache in step with keys and with the other masters. */
export class PillarRequests {
  readonly #underWay = new Map<string, Promise<Answer<'pillar'>>>()

  constructor(
    private readonly pillar: PillarService,
    private readonly files: FileServer,
    ring: KeyRing,
    private readonly peers: Peers,
  ) {
    ring.events.on('revoked', (id) => pillar.forget(id))
    peers.on('pillar', ({ id, query }) => pillar.servedElsewhere(id, query))
  }

  answer(request: MinionPillarRequest): Promise<Answer<'pillar'>> {
    const { id, ticket, query } = request
    const key = `${id}/${ticket}`
    const answer = this.#underWay.get(key) ?? this.#compile(request).finally(() => this.#underWay.delete(key))
    this.#underWay.set(key, answer)
    this.peers.send('pillar', { id, query })
    return answer
  }

  async #compile({ id, grains, query, revision }: MinionPillarRequest): Promise<Answer<'pillar'>> {
    return this.pillar.get({ id, grains, query, revision: await this.files.revision(revision) })
  }
}
