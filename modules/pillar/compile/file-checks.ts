import { createHash } from 'node:crypto'
import { createReadStream, lstat, type Stats, stat } from 'node:fs'
import { readdir, readFile } from 'node:fs/promises'
import { LRUCache } from 'lru-cache'
import { isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { layoutOf, locate, type Pins } from '../../../shared/system/files/pins.ts'
import { isSettled, signatureOf } from '../../../shared/system/files/stat-signature.ts'
import { stillHolds } from '../../../shared/system/git/layered-source.ts'
import { ABSENT, DANGLING, folderVersion, type Readings, UNREADABLE } from './readings.ts'

/** A place in the order of events on this thread. Unlike a clock's time, no two are equal. */
export type Moment = number

interface Watched {
  check?: { startedAt: Moment; readonly version: Promise<string> }
  /** The version that goes with a stat, once that stat can be trusted to change with the contents. */
  settled?: { readonly signature: string; readonly version: string }
}

const MAX_WATCHED_PATHS = 100_000
const MAX_FORESEEN_PATHS = 1000
/** A stream costs more than reading a file this small. */
const MAX_UNSTREAMED_BYTES = 64 * 1024

/** Tells whether files are still as a render found them, at the cost of one stat for all who ask at the same time. */
export class FileChecks {
  readonly #paths = new LRUCache<string, Watched>({ maxSize: MAX_WATCHED_PATHS, sizeCalculation: () => 1 })
  /** What has been asked about since the last arrival. */
  readonly #asked = new Set<string>()
  #lastMoment: Moment = 0

  now(): Moment {
    return ++this.#lastMoment
  }

  /**
   * The moment of a new request. It will ask about one file after another, and mostly the same as those before it, so
   * all their checks begin now.
   */
  arrive(): Moment {
    const arrivedAt = this.now()
    for (const path of this.#asked) void this.#version(path, arrivedAt)
    this.#asked.clear()
    return arrivedAt
  }

  /** The first thing read that differs under `pins`, by checks that all began after `since`. */
  async firstChanged(
    { files, roots, blobs = [] }: Omit<Readings, 'inputs'>,
    pins: Pins,
    since: Moment,
  ): Promise<string | undefined> {
    const root = roots.find(({ tree, saltenv, layout }) => layoutOf(pins, tree, saltenv) !== layout)
    if (root !== undefined) return root.tree
    for (const blob of blobs)
      if (pins.git === undefined || !(await stillHolds(blob, pins.git).catch(() => false))) return `${blob.path} in git`
    const paths = files.map(({ path }) => locate(pins, path).realPath)
    for (const path of paths) if (this.#asked.size < MAX_FORESEEN_PATHS) this.#asked.add(path)
    const versions = await Promise.all(paths.map((path) => this.#version(path, since)))
    return files.find(({ version }, index) => version !== versions[index])?.path
  }

  #version(path: string, since: Moment): Promise<string> {
    let watched = this.#paths.get(path)
    if (watched === undefined) {
      watched = {}
      this.#paths.set(path, watched)
    }
    return (
      watched.check !== undefined && watched.check.startedAt > since ? watched.check : this.#enqueue(path, watched)
    ).version
  }

  /** A check waits for the one before it, and until it starts it serves everyone who arrives. */
  #enqueue(path: string, watched: Watched): NonNullable<Watched['check']> {
    const check = {
      startedAt: Number.POSITIVE_INFINITY,
      version: Promise.resolve(watched.check?.version).then((): Promise<string> => {
        check.startedAt = this.now()
        return inspect(path, watched).catch(() => UNREADABLE)
      }),
    }
    watched.check = check
    return check
  }
}

async function inspect(path: string, watched: Watched): Promise<string> {
  const startedAt = Date.now()
  const own = await statIfPresent(path, lstat)
  const stats = own?.isSymbolicLink() ? await statIfPresent(path) : own
  if (own !== undefined && stats === undefined) return DANGLING
  const isFolder = path.endsWith('/')
  if (stats === undefined || !(isFolder ? stats.isDirectory() : stats.isFile())) return ABSENT
  const signature = signatureOf(stats)
  if (watched.settled?.signature === signature) return watched.settled.version
  const version = isFolder
    ? folderVersion(await readdir(path, { withFileTypes: true }))
    : await fileVersion(path, stats)
  if (isSettled(stats, startedAt)) {
    const after = await statIfPresent(path)
    if (after !== undefined && signatureOf(after) === signature) watched.settled = { signature, version }
  }
  return version
}

async function fileVersion(path: string, { size }: Stats): Promise<string> {
  const hash = createHash('sha256')
  if (size <= MAX_UNSTREAMED_BYTES) hash.update(await readFile(path))
  else for await (const chunk of createReadStream(path)) hash.update(chunk)
  return hash.digest('hex')
}

/** Missing files are common here, and the promise API would capture a stack trace for each. */
function statIfPresent(path: string, look = stat): Promise<Stats | undefined> {
  return new Promise((resolve, reject) => {
    look(path, (error, stats) => {
      if (error === null || isSystemError(error, 'ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG')) resolve(stats)
      else reject(error)
    })
  })
}
