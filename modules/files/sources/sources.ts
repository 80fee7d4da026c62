import { rm } from 'node:fs/promises'
import { isAbsolute } from 'node:path'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import { parseSaltUrl, type SaltUrl } from '../../../shared/system/files/salt-url.ts'
import { httpRequest, requireSuccess, safeUrl } from '../../../shared/system/http/client.ts'
import type { HttpProxy } from '../../../shared/system/http/proxy.ts'
import { MODE_BITS } from '../host/permissions.ts'
import type { FileReader } from '../host/reader.ts'
import { type Checksum, findChecksum, parseChecksum, verify } from './checksum.ts'
import type { Download, DownloadCache } from './download-cache.ts'
import { isWeb, labelOf, localPathOf } from './location.ts'
import type { Candidate, SourceOptions } from './params.ts'

/** A file to copy from. Nothing is fetched until it is needed, and what is fetched has been verified. */
export interface Source {
  readonly url: string
  /** For messages: without credentials. */
  readonly label: string
  /** Where it is in the tree, if it is. */
  readonly inTree?: SaltUrl
  readonly mode?: number
  readonly size?: number
  checksum(): Promise<Checksum>
  /** A local copy, which must not be written to. */
  path(): Promise<string>
  bytes(): Promise<Uint8Array>
  /** The copy that a cache holds now, which for a web source may be out of date. Absent if it is read where it is. */
  cachedCopy?(): Promise<string | undefined>
  /** Under `use_etag`: asks the server whether that copy is out of date, and leaves it as it is. */
  hasChanged?(): Promise<boolean>
  /** Drops a cached copy that is not to be kept. */
  release?(): Promise<void>
}

interface SourceRequest extends SourceOptions {
  readonly saltenv: string
  /** The file that is being made, whose name a file of hashes may list. */
  readonly target?: string
}

const MAX_HASH_FILE_BYTES = 16 * 1024 * 1024

/** Opens `salt://`, `file://`, `http://` and `https://` URLs and local paths. */
export class Sources {
  constructor(
    private readonly tree: FileSource,
    private readonly read: FileReader,
    private readonly downloads: () => DownloadCache,
    private readonly proxy: () => HttpProxy | undefined,
  ) {}

  /** The first candidate that exists. What an earlier state might yet supply is missing as `unavailable`. */
  async open(candidates: readonly Candidate[], request: SourceRequest): Promise<Source> {
    const { url, hash } = await this.#choose(candidates, request)
    const inTree = parseSaltUrl(url, request.saltenv)
    if (inTree !== undefined) return this.#openInTree(url, inTree, request)
    const written = hash || request.source_hash
    const expected = written && !request.skip_verify ? await this.checksumOf(written, url, request) : undefined
    return isWeb(url) ? this.#openOnWeb(url, expected, request) : this.#openLocal(url, expected)
  }

  /** The copies of a source that the caches hold. */
  async cachedCopies(url: string, saltenv: string): Promise<string[]> {
    const inTree = parseSaltUrl(url, saltenv)
    const paths =
      inTree === undefined
        ? [true, false].map((verifyTls) => this.downloads().pathOf({ url, verifyTls }))
        : [await this.tree.cachedPath?.(inTree.path, inTree.saltenv)]
    return paths.filter((path) => path !== undefined).filter((path) => this.read.isFile(path))
  }

  /** What a `source_hash` stands for. A file of hashes is read afresh each time. */
  async checksumOf(written: string, url: string, request: SourceRequest): Promise<Checksum> {
    if (!isAbsolute(written) && !written.includes('://')) return parseChecksum(written)
    const listing = Buffer.from(await this.#readHashFile(written, request)).toString()
    const names = [request.source_hash_name ?? '', request.target ?? '', url.replace(/[?#].*/s, '')]
    const checksum = findChecksum(listing, names)
    if (checksum === undefined) throw new BrineError('invalid', `Source hash file ${labelOf(written)} holds no hash`)
    return checksum
  }

  async #readHashFile(url: string, { saltenv, verify_ssl }: SourceRequest): Promise<Uint8Array> {
    if (!isWeb(url)) return (await this.open([{ url }], { saltenv })).bytes()
    const response = await httpRequest({ url, verifyTls: verify_ssl, proxy: this.proxy() }, MAX_HASH_FILE_BYTES)
    requireSuccess(url, response)
    return response.body
  }

  async #choose(candidates: readonly Candidate[], request: SourceRequest): Promise<Candidate> {
    if (candidates.length === 1 && candidates[0] !== undefined) return candidates[0]
    for (const candidate of candidates) if (await this.#exists(candidate.url, request)) return candidate
    const allInTree = candidates.every(({ url }) => url.startsWith('salt://'))
    throw new BrineError(allInTree ? 'not_found' : 'unavailable', 'none of the specified sources were found')
  }

  async #exists(url: string, { saltenv, verify_ssl }: SourceRequest): Promise<boolean> {
    const inTree = parseSaltUrl(url, saltenv)
    if (inTree !== undefined) return (await this.tree.stat(inTree.path, inTree.saltenv)) !== undefined
    if (!isWeb(url)) return this.read.isFile(localPathOf(url))
    try {
      return (await httpRequest({ url, method: 'HEAD', verifyTls: verify_ssl, proxy: this.proxy() })).status < 400
    } catch (error) {
      if (hasCode(error, 'unavailable')) return false
      throw error
    }
  }

  async #openInTree(url: string, inTree: SaltUrl, { keep_source = true }: SourceRequest): Promise<Source> {
    const { path, saltenv } = inTree
    const missing = (): never => {
      throw new BrineError('not_found', `Source file ${url} not found in saltenv '${saltenv}'`)
    }
    const { hash, size, mode } = (await this.tree.stat(path, saltenv)) ?? missing()
    return {
      url,
      label: url,
      inTree,
      size,
      mode,
      checksum: async () => ({ algorithm: 'sha256', digest: hash }),
      path: async () => (await this.tree.localPath(path, saltenv)) ?? missing(),
      bytes: async () => (await this.tree.read(path, saltenv)) ?? missing(),
      cachedCopy: this.tree.cachedPath?.bind(this.tree, path, saltenv),
      release: keep_source
        ? undefined
        : async () => {
            for (const copy of await this.cachedCopies(url, saltenv)) await rm(copy, { force: true })
          },
    }
  }

  #openLocal(url: string, expected: Checksum | undefined): Source {
    const path = localPathOf(url)
    const stats = this.read.stat(path)
    if (stats === undefined) throw new BrineError('unavailable', `Local file source ${path} does not exist`)
    if (!stats.isFile()) throw new BrineError('invalid', `Local file source ${path} is not a regular file`)
    const fetch = async (): Promise<string> => {
      if (expected !== undefined) await verify(this.read, path, expected, path)
      return path
    }
    return { ...this.#fetchedBy(fetch, url, expected), mode: stats.mode & MODE_BITS }
  }

  #openOnWeb(url: string, expected: Checksum | undefined, request: SourceRequest): Source {
    if (expected === undefined && !request.skip_verify && !request.use_etag)
      throw new BrineError(
        'invalid',
        `Unable to verify upstream hash of source file ${safeUrl(url)}, please set source_hash or set skip_verify to True`,
      )
    const { use_etag: revalidate = false, verify_ssl: verifyTls = true, keep_source = true } = request
    const download: Download = { url, expected, revalidate, verifyTls }
    return {
      ...this.#fetchedBy(() => this.downloads().fetch(download), url, expected),
      cachedCopy: () => this.downloads().held(download),
      hasChanged: revalidate ? () => this.downloads().isStale(download) : undefined,
      release: keep_source ? undefined : () => this.downloads().discard(download),
    }
  }

  #fetchedBy(fetch: () => Promise<string>, url: string, expected: Checksum | undefined): Source {
    let fetching: Promise<string> | undefined
    let checksum = expected
    const path = (): Promise<string> => {
      fetching ??= fetch()
      return fetching
    }
    return {
      url,
      label: labelOf(url),
      path,
      checksum: async () => {
        checksum ??= { algorithm: 'sha256', digest: await this.read.hash(await path()) }
        return checksum
      },
      bytes: async () => {
        const bytes = this.read.bytes(await path())
        if (bytes === undefined) throw new BrineError('not_found', `Source file ${labelOf(url)} has gone`)
        return bytes
      },
    }
  }
}
