import { LRUCache } from 'lru-cache'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { readAs, text } from '../../../shared/data/params/types.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { CHUNK_BYTES } from '../../../shared/protocol/limits.ts'
import type { Answer, Body } from '../../../shared/protocol/messages.ts'
import type { NewJob, Store } from '../store.ts'
import type { RevisionBackend, ServedRevision } from './revisions.ts'

const ROLLOUT_REVISIONS = 'rollout-revisions-v1'
const ROLLOUT_KEPT_MS = 30 * 24 * 3600_000

/** The functions that take `revision=`. */
const APPLIES = /^state\.(apply|highstate|sls|sls_id|test|top)$/

/** What all the minions of a job have in common: a whole revision, or only its commits, or nothing. */
interface Shared {
  readonly revision?: string
  readonly snapshot?: string
}

/** Serves revisions of the trees. A minion names contents by hash and never gives a path, so it can reach only what was listed. */
export class FileServer {
  /** By job. */
  readonly #shared = new LRUCache<string, Promise<Shared>>({ max: 1000 })

  constructor(
    private readonly backend: RevisionBackend,
    private readonly store: Pick<Store, 'job' | 'record' | 'putRecord'>,
  ) {}

  /** Fixes the commits of a job that is about to be stored. `snapshot` is that of its orchestration. */
  async pinJob(
    { fun, named }: Pick<Call, 'fun' | 'named'>,
    job: Pick<NewJob, 'expiresAt' | 'rollout' | 'snapshot'>,
  ): Promise<string | undefined> {
    const revision = APPLIES.test(fun) ? (named.get('revision') ?? null) : null
    if (revision !== null && this.backend.pin === undefined)
      throw new BrineError('invalid', 'revision= needs trees that come from git')
    const rollback =
      revision === null
        ? undefined
        : {
            revision: readAs(text, revision, 'revision'),
            saltenv: readAs(text, named.get('saltenv') ?? 'base', 'saltenv'),
          }
    const lastUse = job.expiresAt + (job.rollout === undefined ? 0 : ROLLOUT_KEPT_MS)
    return this.backend.pin?.({ snapshot: job.snapshot, rollback, lastUse })
  }

  /**
   * Gives a run its revision, with the commits of its job. A rollout stays on the folders that its first minion took,
   * too, which is what its canaries tried.
   */
  async begin({ saltenv, all, jid }: Body<'revision'>): Promise<Answer<'revision'>> {
    const named = saltenv === undefined ? [] : [saltenv]
    const open = (snapshot?: string) => this.backend.open(all ? 'all' : named, snapshot)
    const shared = jid === undefined ? {} : await this.#sharedBy(jid, open)
    const revision = await (shared.revision === undefined ? open(shared.snapshot) : this.backend.find(shared.revision))
    this.backend.renew(revision)
    const { name, environments, pins } = revision
    const answer = { revision: name, environments, digests: revision.digests() }
    if (pins.git === undefined) return answer
    return { ...answer, tops: await revision.tops?.(), rolledBack: pins.git.snapshot.rolledBack }
  }

  /** A request that names no revision gets a new one. */
  revision(name: string | undefined, saltenvs: readonly string[] = []): Promise<ServedRevision> {
    return name === undefined ? this.backend.open(saltenvs) : this.backend.find(name)
  }

  async manifest({ saltenv, known, revision: name }: Body<'manifest'>): Promise<Answer<'manifest'>> {
    const revision = await this.revision(name, [saltenv])
    const { digest, manifest, refusal, commits } = await revision.manifest(saltenv)
    // Whoever knows nothing of revisions knows nothing of gaps, and would take the environment for empty.
    if (refusal !== undefined && name === undefined) throw refusal
    return {
      environments: revision.environments,
      digest,
      manifest: digest === known ? undefined : manifest,
      ...(commits && { commits }),
    }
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

  #sharedBy(jid: string, open: (snapshot?: string) => Promise<ServedRevision>): Promise<Shared> {
    const shared = this.#shared.get(jid) ?? this.#readShared(jid, open)
    this.#shared.set(jid, shared)
    return shared.catch((error: unknown) => {
      this.#shared.delete(jid)
      throw error
    })
  }

  async #readShared(jid: string, open: (snapshot?: string) => Promise<ServedRevision>): Promise<Shared> {
    const hasGit = this.backend.pin !== undefined
    // Jobs that are running must finish while the store is away, but not on other commits than their own.
    const job = await this.store.job(jid).catch((error: unknown) => {
      if (hasGit) throw error
    })
    if (job === undefined) return {}
    const { rollout, snapshot } = job
    // A job that was sent before the first fetch had ended has no commits yet.
    const mustAgree = rollout !== undefined || (hasGit && snapshot === undefined)
    return mustAgree ? { revision: await this.#agreeOnRevision(jid, () => open(snapshot)) } : { snapshot }
  }

  async #agreeOnRevision(jid: string, open: () => Promise<ServedRevision>): Promise<string | undefined> {
    const stored = async (): Promise<string | undefined> => {
      const record = await this.store.record(ROLLOUT_REVISIONS, jid)
      return record && Buffer.from(record.value).toString()
    }
    const earlier = await stored()
    if (earlier !== undefined) return earlier
    const revision = await open()
    const { name } = revision
    this.backend.renew(revision)
    // Another master may be asked for its commits as soon as the record is there.
    await this.backend.pin?.({ snapshot: revision.pins.git?.snapshot.name, lastUse: Date.now() })
    const terms = { expected: null, expiresAt: Date.now() + ROLLOUT_KEPT_MS }
    return (await this.store.putRecord(ROLLOUT_REVISIONS, jid, Buffer.from(name), terms)) ? name : stored()
  }
}
