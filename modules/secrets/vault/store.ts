import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { segmentsOf } from './request.ts'
import type { VaultSession } from './session.ts'

/** The parts of a version 2 store, each of which has its own path to a secret. */
const SECTIONS = ['data', 'metadata', 'destroy'] as const
type Section = (typeof SECTIONS)[number]

interface Mount {
  /** With a final slash. */
  readonly path: string
  readonly versioned: boolean
}

/** Secrets by the paths that people write, which are the same for versions 1 and 2 of the KV engine. */
export class SecretStore {
  readonly #mounts: Mount[] = []

  /** `onRead` hears of all the secret data that comes from Vault. */
  constructor(
    readonly session: VaultSession,
    private readonly onRead: (data: Value) => void,
  ) {}

  /** `metadata` is missing in version 1. */
  async read(path: string): Promise<{ data: Dict; metadata?: Value }> {
    const place = await this.#locate(path, 'data')
    const outer = dataOf(await this.session.ask({ method: 'GET', path: place.path }))
    const data = place.versioned ? dataOf(outer) : outer
    this.onRead(data)
    return { data, metadata: place.versioned ? outer.get('metadata') : undefined }
  }

  async list(path: string): Promise<Dict> {
    return dataOf(await this.session.ask({ method: 'LIST', path: (await this.#locate(path, 'metadata')).path }))
  }

  /** Replaces the whole secret. Gives what Vault answered, if anything: a new version's number, or an engine's product. */
  async write(path: string, data: Dict): Promise<Value | undefined> {
    const place = await this.#locate(path, 'data')
    const body = place.versioned ? Dict.of({ data }) : data
    const answer = (await this.session.ask({ method: 'POST', path: place.path, body })).get('data') ?? undefined
    if (answer !== undefined && !place.versioned) this.onRead(answer)
    return answer
  }

  /** In version 2, only the latest version, and that can be undone. */
  async delete(path: string): Promise<void> {
    await this.session.ask({ method: 'DELETE', path: (await this.#locate(path, 'data')).path })
  }

  async destroy(path: string, versions: Value[]): Promise<void> {
    const place = await this.#locate(path, 'destroy')
    if (!place.versioned) throw new BrineError('invalid', `${path} has no versions: it is not in a KV version 2 store`)
    await this.session.ask({ method: 'POST', path: place.path, body: Dict.of({ versions }) })
  }

  /** A path may already name a section, as Vault's policies do. */
  async #locate(given: string, section: Section): Promise<{ path: string; versioned: boolean }> {
    const path = `${segmentsOf(given).join('/')}/`
    const mount = this.#mounts.find((each) => path.startsWith(each.path)) ?? (await this.#findMount(path))
    if (!mount?.versioned) return { path: path.slice(0, -1), versioned: false }
    const rest = segmentsOf(path.slice(mount.path.length))
    if (SECTIONS.some((each) => each === rest[0])) rest.shift()
    return { path: mount.path + [section, ...rest].join('/'), versioned: true }
  }

  /** Vault does not say where a token has no rights. The request that follows then fails with the real cause. */
  async #findMount(path: string): Promise<Mount | undefined> {
    try {
      const found = dataOf(await this.session.ask({ method: 'GET', path: `sys/internal/ui/mounts/${path}` }))
      const mount = { path: str(found.get('path') ?? path), versioned: traverse(found, 'options:version') === '2' }
      this.#mounts.push(mount)
      return mount
    } catch (error) {
      if (hasCode(error, 'denied', 'not_found')) return undefined
      throw error
    }
  }
}

function dataOf(answer: Dict): Dict {
  const data = answer.get('data')
  return data instanceof Dict ? data : new Dict()
}

/** Undefined if Vault says that there is no such secret, or none for this token. A Vault that cannot say still throws. */
export async function ifReadable<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading
  } catch (error) {
    if (hasCode(error, 'not_found', 'denied')) return undefined
    throw error
  }
}
