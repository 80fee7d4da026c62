import { type FSWatcher, readFileSync, realpathSync, statfsSync, statSync, watch } from 'node:fs'
import { dirname } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { ifPresent, unlessSystemError } from '../../../shared/base/errors/brine-error.ts'
import { isSettled, signatureOf } from '../../../shared/system/files/stat-signature.ts'
import { identityAt, type Tree } from '../../../shared/system/files/walk.ts'

/** A smaller tree is walked in a few milliseconds, which depends on nothing. */
export const MIN_WATCHED_FILES = 1000

/** The kernel does not report a write through a memory map, or through a hard link that was made since the walk. */
const TRUSTED_FOR_MS = 300_000

/** By the type that statfs gives. On any other, such as NFS or FUSE, a file can change without this kernel's knowing. */
const LOCAL_FILE_SYSTEMS = new Set(
  Object.values({
    btrfs: 0x9123683e,
    ext: 0xef53,
    f2fs: 0xf2f52010,
    overlay: 0x794c7630,
    tmpfs: 0x01021994,
    xfs: 0x58465342,
    zfs: 0x2fc12fc1,
  }),
)

type Check = () => boolean

interface Watched {
  readonly watchers: Map<string, FSWatcher>
  /** For what no watcher reports. */
  readonly checks: Check[]
  /** Set only if the watchers and the checks cover the whole tree. */
  version?: string
}

/**
 * Spares the walk of a large tree, where inotify can say that nothing in it has changed.
 *
 * All trees share one queue of events, and Node does not report that it has overflowed. So any event ends the watch on all.
 */
export class FolderWatch {
  readonly #trees = new Map<string, Watched>()
  readonly #small = new LRUCache<string, true>({ max: 1000 })
  #expiry: NodeJS.Timeout | undefined

  /** The version that the tree's last walk gave, if nothing that was done before this call has changed it. */
  async versionOf(key: string): Promise<string | undefined> {
    if (this.#trees.size === 0) return undefined
    // An event is queued before its edit returns, and the queue is read between one turn and the next.
    await nextTurn()
    await nextTurn()
    const watched = this.#trees.get(key)
    return watched?.checks.every((check) => unlessSystemError(check)) ? watched.version : undefined
  }

  /** Runs a walk, which must follow `versionOf` in the same turn, and watches each folder from before it is read. */
  during<Walked extends { tree: Tree; scan: { version: string } }>(
    key: string,
    walk: (entering?: (folder: string) => void) => Walked,
  ): Walked {
    this.#drop(key)
    const watched = this.#small.has(key) ? undefined : this.#begin(key)
    const [startedAt, mounts] = [Date.now(), watched && unlessSystemError(readMounts)]
    let room = watched === undefined ? 0 : this.#room()
    const walked = walk((folder) => {
      if (watched !== undefined && room > 0) room = unlessSystemError(() => this.#watch(watched, folder)) ? room - 1 : 0
    })
    const { tree, scan } = walked
    if (tree.files.size < MIN_WATCHED_FILES) this.#small.set(key, true)
    else this.#small.delete(key)
    if (watched === undefined || mounts === undefined || room <= 0 || this.#small.has(key)) return walked

    const mountPoints = mountPointsIn(mounts)
    const unwatched = [...tree.files.values()].filter(
      ({ realPath, stats }) => stats.nlink > 1 || !watched.watchers.has(dirname(realPath)) || mountPoints.has(realPath),
    )
    watched.checks.push(() => readMounts() === mounts)
    for (const [link, target] of tree.links)
      watched.checks.push(() => ifPresent(() => realpathSync.native(link)) === target)
    for (const { realPath, stats } of unwatched) {
      const signature = signatureOf(stats)
      watched.checks.push(() => signatureOf(statSync(realPath)) === signature)
    }
    if (unwatched.every(({ stats }) => isSettled(stats, startedAt))) watched.version = scan.version
    return walked
  }

  #begin(key: string): Watched {
    const watched: Watched = { watchers: new Map(), checks: [] }
    this.#trees.set(key, watched)
    this.#expiry ??= setTimeout(() => this.#dropAll(), TRUSTED_FOR_MS).unref()
    return watched
  }

  #watch({ watchers, checks }: Watched, folder: string): boolean {
    if (watchers.has(folder)) return true
    // Nothing reports that a folder above the watched ones has been renamed.
    if (!watchers.has(dirname(folder))) {
      const identity = identityAt(folder)
      checks.push(() => identityAt(folder) === identity)
    }
    if (!LOCAL_FILE_SYSTEMS.has(statfsSync(folder).type >>> 0)) return false
    const dropAll = (): void => this.#dropAll()
    watchers.set(folder, watch(folder, { persistent: false }, dropAll).on('error', dropAll))
    return true
  }

  /** Half of this user's watches are left to other programs. */
  #room(): number {
    const limit = unlessSystemError(() => readFileSync('/proc/sys/fs/inotify/max_user_watches', 'utf8')) ?? 0
    return [...this.#trees.values()].reduce((room, { watchers }) => room - watchers.size, Math.floor(Number(limit) / 2))
  }

  #drop(key: string): void {
    for (const watcher of this.#trees.get(key)?.watchers.values() ?? []) watcher.close()
    this.#trees.delete(key)
  }

  #dropAll(): void {
    for (const key of this.#trees.keys()) this.#drop(key)
    clearTimeout(this.#expiry)
    this.#expiry = undefined
  }
}

function readMounts(): string {
  return readFileSync('/proc/self/mountinfo', 'utf8')
}

/** A single file can be one, and is then edited in another folder. Blanks in a path are written in octal. */
function mountPointsIn(mounts: string): Set<string> {
  const unescaped = (path = ''): string =>
    path.replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)))
  return new Set(mounts.split('\n').map((line) => unescaped(line.split(' ')[4])))
}
