import { hash } from 'node:crypto'
import { createReadStream, createWriteStream, readdirSync, statSync } from 'node:fs'
import { readFile, rename, rm, utimes } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { BrineError, ifPresent, messageOf, unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { makeRoom } from '../../../shared/system/files/cache-room.ts'
import {
  makePrivateDirectory,
  temporaryNameBeside,
  writePrivateFile,
} from '../../../shared/system/files/private-files.ts'
import { httpDownload, httpRequest, safeUrl } from '../../../shared/system/http/client.ts'
import { codingsOf, decoded } from '../../../shared/system/http/content-coding.ts'
import type { HttpProxy } from '../../../shared/system/http/proxy.ts'
import type { FileReader } from '../host/reader.ts'
import type { Checksum } from './checksum.ts'
import { verify } from './checksum.ts'

export interface Download {
  readonly url: string
  readonly expected: Checksum | undefined
  /** Asks the server whether a cached copy is still current. */
  readonly revalidate: boolean
  readonly verifyTls: boolean
}

/** What is known of a cached file: its SHA-256 when it arrived, and the server's ETag. */
interface Receipt {
  readonly digest: string
  readonly etag: string
}

/** With room to spare for the receipt's suffix, in the 255 bytes that a file's name may have. */
const MAX_NAME_LENGTH = 100
const GZIP_MAGIC = Buffer.of(0x1f, 0x8b)

/** Files from the web, kept by their whole URL and by how far they were trusted, and checked on every use. */
export class DownloadCache {
  readonly #folder: string

  constructor(
    dataDirectory: string,
    private readonly read: FileReader,
    private readonly proxy: () => HttpProxy | undefined,
  ) {
    this.#folder = join(dataDirectory, 'downloads', 'v1')
  }

  async fetch(download: Download): Promise<string> {
    const path = this.pathOf(download)
    const receipt = await this.#soundReceipt(path, download.expected)
    await unlessMissing(utimes(dirname(path), new Date(), new Date()))
    if (receipt !== undefined && (download.expected !== undefined || !download.revalidate)) return path

    await makePrivateDirectory(dirname(path))
    if (receipt === undefined) this.#trim()
    const temporary = temporaryNameBeside(path)
    try {
      const headers = receipt?.etag ? [['if-none-match', receipt.etag] as const] : []
      const response = await httpDownload(
        { url: download.url, verifyTls: download.verifyTls, proxy: this.proxy(), headers },
        temporary,
      )
      if (response.status === 304 && receipt !== undefined) return path
      await this.#decompress(temporary, codingsOf(response.headers), download)
      if (download.expected !== undefined) await verify(this.read, temporary, download.expected, safeUrl(download.url))
      const digest = await this.read.hash(temporary)
      await rename(temporary, path)
      await writePrivateFile(`${path}.receipt`, `${digest}\n${response.headers.get('etag') ?? ''}`)
      this.#trim()
      return path
    } finally {
      await rm(temporary, { force: true })
    }
  }

  /** The copy that is here, if it is as it arrived. It need not be what `download` expects. */
  async held(download: Download): Promise<string | undefined> {
    const path = this.pathOf(download)
    return (await this.#soundReceipt(path, undefined)) && path
  }

  /** A file whose server gives no ETag always counts as stale. */
  async isStale({ url, verifyTls }: Download): Promise<boolean> {
    const receipt = await this.#soundReceipt(this.pathOf({ url, verifyTls }), undefined)
    if (!receipt?.etag) return true
    const response = await httpRequest({
      url,
      verifyTls,
      proxy: this.proxy(),
      method: 'HEAD',
      headers: [['if-none-match', receipt.etag]],
    })
    return response.status !== 304 && response.headers.get('etag') !== receipt.etag
  }

  discard(download: Download): Promise<void> {
    return rm(dirname(this.pathOf(download)), { recursive: true, force: true })
  }

  /** Where the file is or would be. It ends in the URL's own name, since programs go by a file's extension. */
  pathOf({ url, verifyTls }: Pick<Download, 'url' | 'verifyTls'>): string {
    const name = basename(safeUrl(url)).slice(-MAX_NAME_LENGTH)
    return join(this.#folder, hash('sha256', `${verifyTls} ${url}`), name)
  }

  /**
   * Undoes the server's compression. Some servers claim that of a .tar.gz as their own, so a file stays as it came if
   * that is what the hash says, or, with no hash, what its name says.
   */
  async #decompress(path: string, codings: readonly string[], { url, expected }: Download): Promise<void> {
    if (codings.length === 0) return
    if (expected !== undefined && (await this.read.hash(path, expected.algorithm)) === expected.digest) return
    const plain = temporaryNameBeside(path)
    try {
      await pipeline(
        await decoded(createReadStream(path), codings),
        createWriteStream(plain, { flags: 'wx', mode: 0o600 }),
      )
      const isMislabelled =
        expected === undefined && /\.t?gz$/.test(safeUrl(url)) && (await isGzip(path)) && !(await isGzip(plain))
      if (!isMislabelled) await rename(plain, path)
    } catch (error) {
      throw new BrineError('failed', `${safeUrl(url)} could not be decompressed: ${messageOf(error)}`)
    } finally {
      await rm(plain, { force: true })
    }
  }

  /** What was used longest ago goes first, and what this process has used stays. */
  #trim(): void {
    const entries = readdirSync(this.#folder)
      .flatMap((name) => ifPresent(() => entryAt(join(this.#folder, name))) ?? [])
      .sort((a, b) => a.usedAt - b.usedAt)
    const spare = entries.filter(({ usedAt }) => usedAt < performance.timeOrigin)
    makeRoom(this.#folder, 0, spare, entries.slice(spare.length))
  }

  async #soundReceipt(path: string, expected: Checksum | undefined): Promise<Receipt | undefined> {
    const written = await unlessMissing(readFile(`${path}.receipt`, 'utf8'))
    if (written === undefined || !this.read.isFile(path)) return undefined
    const [digest = '', etag = ''] = written.split('\n')
    const wanted = expected ?? { algorithm: 'sha256', digest }
    return (await this.read.hash(path, wanted.algorithm)) === wanted.digest ? { digest, etag } : undefined
  }
}

async function isGzip(path: string): Promise<boolean> {
  return GZIP_MAGIC.equals(await buffer(createReadStream(path, { end: GZIP_MAGIC.length - 1 })))
}

/** A download under way counts as in use for as long as it grows. */
function entryAt(path: string): { path: string; bytes: number; usedAt: number } {
  const files = readdirSync(path).map((name) => statSync(join(path, name)))
  return {
    path,
    bytes: files.reduce((total, { size }) => total + size, 0),
    usedAt: Math.max(statSync(path).mtimeMs, ...files.map(({ mtimeMs }) => mtimeMs)),
  }
}
