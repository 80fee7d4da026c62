import { LRUCache } from 'lru-cache'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { CHUNK_BYTES } from '../../../shared/protocol/limits.ts'
import type { Answer, Body } from '../../../shared/protocol/messages.ts'
import type { Store } from '../store.ts'
import type { RevisionBackend, ServedRevision } from './revisions.ts'

const ROLLOUT_REVISIONS = 'rollout-revisions-v1'
const ROLLOUT_KEPT_MS = 30 * 24 * 3600_000

/** Serves revisions of the trees. A minion names contents by hash and never gives a path, so it can reach only what was listed. */
export class FileServer {
  /** By job: the name of the revision that all its minions share, if it is a rollout. */
  readonly #shared = new LRUCache<string, Promise<string | undefined>>({ max: 1000 })

  constructor(
    private readonly backend: RevisionBackend,
    private readonly store: Pick<Store, 'job' | 'record' | 'putRecord'>,
  ) {}

  /** Gives a run its revision. A rollout stays on the one that its first minion took, which is what its canaries tried. */
  async begin({ saltenv, all, jid }: Body<'revision'>): Promise<Answer<'revision'>> {
    const named = saltenv === undefined ? [] : [saltenv]
    const open = () => this.backend.open(all ? 'all' : named)
    const shared = jid === undefined ? undefined : await this.#sharedRevision(jid, open)
    const revision = await (shared === undefined ? open() : this.backend.find(shared))
    this.backend.renew(revision)
    return { revision: revision.name, environments: revision.environments, digests: revision.digests() }
  }

  /** A request that names no revision gets a new one. */
  revision(name: string | undefined, saltenvs: readonly string[] = []): Promise<ServedRevision> {
    return name === undefined ? this.backend.open(saltenvs) : this.backend.find(name)
  }

  async manifest({ saltenv, known, revision: name }: Body<'manifest'>): Promise<Answer<'manifest'>> {
    const revision = await this.revision(name, [saltenv])
    const { digest, manifest, refusal } = await revision.manifest(saltenv)
    // Whoever knows nothing of revisions knows nothing of gaps, and would take the environment for empty.
    if (refusal !== undefined && name === undefined) throw refusal
    return { environments: revision.environments, digest, manifest: digest === known ? undefined : manifest }
  }

  async files({ saltenv, wanted, revision }: Body<'files'>): Promise<Answer<'files'>> {
    if (wanted.reduce((total, { length }) => total + length, 0) > CHUNK_BYTES) {
      throw new BrineError('limit', `one request may ask for ${CHUNK_BYTES} bytes of files`)
    }
    return { pieces: await (await this.revision(revision)).pieces(saltenv, wanted) }
  }

  faults(): Promise<string[]> {
    return this.backend.faults()
  }

  close(): Promise<void> {
    return this.backend.close()
  }

  #sharedRevision(jid: string, open: () => Promise<ServedRevision>): Promise<string | undefined> {
    const shared = this.#shared.get(jid) ?? this.#agreeOnRevision(jid, open)
    this.#shared.set(jid, shared)
    return shared.catch((error: unknown) => {
      this.#shared.delete(jid)
      throw error
    })
  }

  async #agreeOnRevision(jid: string, open: () => Promise<ServedRevision>): Promise<string | undefined> {
    // Jobs that are running must finish while the store is away.
    const job = await this.store.job(jid).catch(() => undefined)
    if (job?.rollout === undefined) return undefined
    const stored = async (): Promise<string | undefined> => {
      const record = await this.store.record(ROLLOUT_REVISIONS, jid)
      return record && Buffer.from(record.value).toString()
    }
    const earlier = await stored()
    if (earlier !== undefined) return earlier
    const { name } = await open()
    const terms = { expected: null, expiresAt: Date.now() + ROLLOUT_KEPT_MS }
    return (await this.store.putRecord(ROLLOUT_REVISIONS, jid, Buffer.from(name), terms)) ? name : stored()
  }
}
