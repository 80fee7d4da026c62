import { type ChildProcessByStdio, spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { closeSync, openSync, writeFileSync } from 'node:fs'
import { rename, rm, utimes } from 'node:fs/promises'
import type { Socket } from 'node:net'
import { join } from 'node:path'
import type { Readable, Writable } from 'node:stream'
import { LRUCache } from 'lru-cache'
import { remember } from '../../base/collections/remember.ts'
import { BrineError, unlessMissing } from '../../base/errors/brine-error.ts'
import { makePrivateDirectory, syncDescriptor, temporaryNameBeside } from '../files/private-files.ts'
import { gitEnvironment } from './program.ts'

export interface ObjectHead {
  readonly id: string
  readonly type: string
  readonly size: number
}

export interface Digest {
  /** SHA-256, in hex. */
  readonly hash: string
  readonly size: number
}

interface Request {
  onData(chunk: Buffer): void
  resolve(head: ObjectHead | undefined): void
  reject(error: unknown): void
}

const IDLE_MS = 10_000
const MAX_DIGESTS = 250_000
/** In a mirror, holds the blobs that were needed as files. */
export const EXTRACTED_FOLDER = 'extracted'

const readers = new Map<string, ObjectReader>()
const digests = new LRUCache<string, Digest>({ maxSize: MAX_DIGESTS, sizeCalculation: () => 1 })
const extracting = new Map<string, Promise<string>>()

/** Passes the contents of an object to `onData`. Undefined if the repository has none by that name. */
async function streamObject(
  repository: string,
  name: string,
  onData: Request['onData'],
): Promise<ObjectHead | undefined> {
  if (/[\0\r\n]/.test(name)) return undefined
  return remember(readers, repository, () => new ObjectReader(repository)).ask(name, onData)
}

export async function readObject(
  repository: string,
  name: string,
): Promise<(ObjectHead & { readonly contents: Buffer }) | undefined> {
  const chunks: Buffer[] = []
  const head = await streamObject(repository, name, (chunk) => chunks.push(chunk))
  return head && { ...head, contents: Buffer.concat(chunks) }
}

export async function readBlob(repository: string, id: string): Promise<Buffer> {
  return ((await readObject(repository, id)) ?? lacking(repository, id)).contents
}

/** The full id of a commit, from at least its first four digits. */
export async function commitOf(repository: string, digits: string): Promise<string | undefined> {
  if (!isCommitId(digits)) return undefined
  return (await streamObject(repository, `${digits}^{commit}`, () => {}))?.id
}

export function isCommitId(text: string): boolean {
  return /^[\da-f]{4,64}$/i.test(text)
}

/** A blob is hashed once, however many commits and branches have it. */
export async function digestOf(repository: string, id: string): Promise<Digest> {
  const known = digests.get(id)
  if (known !== undefined) return known
  let hash: ReturnType<typeof createHash> | undefined
  const head = await streamObject(repository, id, (chunk) => {
    hash = (hash ?? createHash('sha256')).update(chunk)
  })
  const digest = { size: (head ?? lacking(repository, id)).size, hash: (hash ?? createHash('sha256')).digest('hex') }
  // A copy, since a slice would keep alive the whole listing that it was cut from.
  digests.set(Buffer.from(id).toString(), digest)
  return digest
}

/** The path of a file with a blob's contents. It is named by the blob's id, so no name from a repository reaches the disk. */
export function extractBlob(repository: string, id: string): Promise<string> {
  const path = join(repository, EXTRACTED_FOLDER, id)
  return remember(extracting, path, () => extract(repository, id, path).finally(() => extracting.delete(path)))
}

async function extract(repository: string, id: string, path: string): Promise<string> {
  // The time tells the clean-up that it is still in use.
  if (await unlessMissing(utimes(path, new Date(), new Date()).then(() => true))) return path
  await makePrivateDirectory(join(repository, EXTRACTED_FOLDER))
  const temporary = temporaryNameBeside(path)
  const file = openSync(temporary, 'wx', 0o600)
  try {
    if (!(await streamObject(repository, id, (chunk) => writeFileSync(file, chunk)))) lacking(repository, id)
    await syncDescriptor(file)
    await rename(temporary, path)
    return path
  } finally {
    closeSync(file)
    await rm(temporary, { force: true })
  }
}

function lacking(repository: string, id: string): never {
  throw new BrineError('failed', `${repository} lacks the object ${id}`)
}

/** One `git cat-file --batch`, which answers in order. It ends when it has been idle, and keeps no process from exiting. */
class ObjectReader {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>
  /** By number, because taking the first of a long array is slow. */
  readonly #waiting = new Map<number, Request>()
  readonly #idle = setTimeout(() => this.#endIfIdle(), IDLE_MS).unref()
  #asked = 0
  #answered = 0
  #line = ''
  #head: ObjectHead | undefined
  /** Of the present object, with the newline after it. */
  #bytesLeft = 0

  constructor(private readonly repository: string) {
    this.#child = spawn('git', ['cat-file', '--batch'], {
      env: gitEnvironment(repository),
      stdio: ['pipe', 'pipe', 'ignore'],
    })
    this.#child.stdin.on('error', () => {})
    this.#child.stdout.on('data', (chunk: Buffer) => this.#receive(chunk))
    this.#child.on('error', (error) => this.#fail(error.message))
    this.#child.on('close', (status, signal) => this.#fail(`git cat-file ended with ${signal ?? `status ${status}`}`))
    ;(this.#child.stdin as Socket).unref()
  }

  ask(name: string, onData: Request['onData']): Promise<ObjectHead | undefined> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.size === 0) this.#keepAlive('ref')
      this.#waiting.set(this.#asked++, { onData, resolve, reject })
      const { stdin } = this.#child
      // What is asked together is written together.
      if (stdin.writableCorked === 0) {
        stdin.cork()
        process.nextTick(() => stdin.uncork())
      }
      stdin.write(`${name}\n`)
    })
  }

  #receive(chunk: Buffer): void {
    for (let at = 0; at < chunk.length; )
      at = this.#head === undefined ? this.#readHead(chunk, at) : this.#readContents(chunk, at)
  }

  #readHead(chunk: Buffer, at: number): number {
    const end = chunk.indexOf('\n', at)
    this.#line += chunk.toString('latin1', at, end === -1 ? undefined : end)
    if (end === -1) return chunk.length
    const [, id, type = '', size] = /^([\da-f]+) (\w+) (\d+)$/.exec(this.#line) ?? []
    this.#line = ''
    if (id === undefined) this.#finish()
    else {
      this.#head = { id, type, size: Number(size) }
      this.#bytesLeft = Number(size) + 1
    }
    return end + 1
  }

  #readContents(chunk: Buffer, at: number): number {
    const end = Math.min(chunk.length, at + this.#bytesLeft)
    this.#bytesLeft -= end - at
    const request = this.#waiting.get(this.#answered)
    try {
      request?.onData(chunk.subarray(at, this.#bytesLeft === 0 ? end - 1 : end))
    } catch (error) {
      if (request !== undefined) request.onData = () => {}
      request?.reject(error)
    }
    if (this.#bytesLeft === 0) this.#finish()
    return end
  }

  #finish(): void {
    this.#waiting.get(this.#answered)?.resolve(this.#head)
    this.#waiting.delete(this.#answered++)
    this.#head = undefined
    if (this.#waiting.size > 0) return
    this.#keepAlive('unref')
    this.#idle.refresh()
  }

  #keepAlive(method: 'ref' | 'unref'): void {
    this.#child[method]()
    ;(this.#child.stdout as Socket)[method]()
  }

  #endIfIdle(): void {
    if (this.#waiting.size > 0) return
    this.#retire()
    this.#child.stdin.end()
  }

  #fail(reason: string): void {
    this.#retire()
    const error = new BrineError('failed', `cannot read ${this.repository}: ${reason}`)
    for (const { reject } of this.#waiting.values()) reject(error)
    this.#waiting.clear()
  }

  #retire(): void {
    clearTimeout(this.#idle)
    if (readers.get(this.repository) === this) readers.delete(this.repository)
  }
}
