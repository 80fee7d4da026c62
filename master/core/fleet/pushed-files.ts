import { createHash } from 'node:crypto'
import { constants } from 'node:fs'
import { lstat, open, readdir, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { LRUCache } from 'lru-cache'
import { BrineError, isSystemError, systemReason, unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import type { Body } from '../../../shared/protocol/messages.ts'
import { isMinionId } from '../../../shared/protocol/names.ts'
import { makePrivateDirectory, syncDirectory } from '../../../shared/system/files/private-files.ts'
import type { MasterOptions } from '../config.ts'

type Piece = Body<'pushFile'>

const MB = 2 ** 20
/** What each file and folder counts for besides its contents, so that empty ones are bounded too. */
const ENTRY_BYTES = 4096
const MAX_DEPTH = 64
const ABANDONED_AFTER_MS = 3600_000
/** For how long a whole file still takes pieces. */
const WHOLE_MS = 60_000
/** How soon a minion that is over its quota has its folder measured again. */
const MEASURE_AGAIN_MS = 1000

/** What is known of one minion's folder. */
interface Usage {
  /** No less than it holds. */
  bytes: number
  readonly measuredAt: number
  /** Whether nothing has been written since. */
  isExact: boolean
}

/**
 * Takes the files of `cp.push` into `cachedir/minions/ID/files`, where Salt puts them. A file gets its name only once it is
 * whole and on disk, so a push that breaks off leaves an earlier copy as it was.
 */
export class PushedFiles {
  readonly #usage = new Map<string, Usage>()
  /** The piece of each minion that is being written. Its next one waits for that. */
  readonly #writing = new Map<string, Promise<unknown>>()
  /** The paths of files that became whole lately. Their last piece may come again, or more if the file has grown. */
  readonly #whole = new LRUCache<string, true>({ max: 10_000, ttl: WHOLE_MS, updateAgeOnHas: true })

  constructor(
    private readonly options: Pick<MasterOptions, 'cachedir' | 'file_recv' | 'file_recv_max_size' | 'file_recv_quota'>,
  ) {}

  async receive(id: string, piece: Piece): Promise<void> {
    const { file_recv, file_recv_max_size } = this.options
    if (!file_recv) throw new BrineError('denied', 'the master takes no files, because file_recv is not set')
    if (!isMinionId(id) || !isPlainPath(piece.path))
      throw new BrineError('invalid', `a pushed file's path must have up to ${MAX_DEPTH} plain names, and no '..'`)
    if (Math.max(piece.size, piece.offset + piece.data.length) > file_recv_max_size * MB)
      throw new BrineError('limit', `the file is larger than file_recv_max_size, which is ${file_recv_max_size} MB`)

    const write = (): Promise<void> => this.#write(id, piece)
    const writing = this.#writing.get(id)?.then(write, write) ?? write()
    this.#writing.set(id, writing)
    try {
      await writing
    } catch (error) {
      if (!isSystemError(error)) throw error
      throw new BrineError('failed', `the master cannot store the file: ${systemReason(error)}`)
    } finally {
      if (this.#writing.get(id) === writing) this.#writing.delete(id)
    }
  }

  async #write(id: string, { path, offset, size, data }: Piece): Promise<void> {
    const home = join(this.options.cachedir, 'minions', id)
    const final = join(home, 'files', ...path)
    const partial = join(home, 'incoming', createHash('sha256').update(path.join('/')).digest('hex'))
    const isFirst = offset === 0
    const isLast = offset + data.length >= size
    if (isFirst || !isLast) this.#whole.delete(final)
    const wasWhole = this.#whole.has(final)
    await this.#charge(id, home, data.length + (isFirst ? path.length * ENTRY_BYTES : 0))

    if (isFirst) await makePrivateDirectory(dirname(partial))
    const flags = constants.O_WRONLY | constants.O_NOFOLLOW | (isFirst ? constants.O_CREAT | constants.O_TRUNC : 0)
    const file = await unlessMissing(open(wasWhole ? final : partial, flags, 0o600))
    try {
      // A minion that moves to another master in the middle may find the pieces of another push there.
      if (file === undefined || ![offset, offset + data.length].includes((await file.stat()).size))
        throw new BrineError('failed', 'the master lacks the earlier pieces of the file; push it again')
      for (let done = 0; done < data.length; )
        done += (await file.write(data, done, data.length - done, offset + done)).bytesWritten
      if (isLast) await file.sync()
    } finally {
      await file?.close()
    }
    if (wasWhole || !isLast) return
    await makePrivateDirectory(dirname(final))
    await rename(partial, final)
    // The minion may now remove its own copy.
    for (let folder = final; folder !== dirname(home); folder = dirname(folder)) await syncDirectory(dirname(folder))
    this.#whole.set(final, true)
  }

  /** Counts what is written, and looks at the disk only when that count is too high: files are replaced, and removed. */
  async #charge(id: string, home: string, bytes: number): Promise<void> {
    const { file_recv_quota } = this.options
    const fits = (usage: Usage): boolean => usage.bytes + bytes <= file_recv_quota * MB
    const isFresh = (usage: Usage): boolean => usage.isExact && performance.now() - usage.measuredAt < MEASURE_AGAIN_MS
    let usage = this.#usage.get(id)
    if (usage === undefined || !(fits(usage) || isFresh(usage))) {
      usage = { bytes: await measure(home), measuredAt: performance.now(), isExact: true }
      this.#usage.set(id, usage)
    }
    if (!fits(usage))
      throw new BrineError('limit', `this minion's files would pass file_recv_quota, which is ${file_recv_quota} MB`)
    usage.bytes += bytes
    usage.isExact = false
  }
}

function isPlainPath(path: readonly string[]): boolean {
  const isName = (name: string): boolean => /^[^/\p{Cc}]+$/u.test(name) && name !== '.' && name !== '..'
  return path.length > 0 && path.length <= MAX_DEPTH && path.every(isName)
}

/** The bytes that a minion's files take, once those of pushes that broke off long ago are removed. */
async function measure(home: string): Promise<number> {
  let bytes = 0
  for (const kind of ['files', 'incoming']) {
    const folder = join(home, kind)
    for (const name of (await unlessMissing(readdir(folder, { recursive: true }))) ?? []) {
      const stats = await unlessMissing(lstat(join(folder, name)))
      if (stats === undefined) continue
      if (kind === 'incoming' && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS) await rm(join(folder, name))
      else bytes += ENTRY_BYTES + (stats.isFile() ? stats.size : 0)
    }
  }
  return bytes
}
