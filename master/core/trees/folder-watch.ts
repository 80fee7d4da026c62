import { type FSWatcher, readFileSync, realpathSync, statfsSync, statSync, watch } from 'node:fs'
import { dirname } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { ifPresent, unlessSystemError } from '../../../shared/base/errors/brine-error.ts'
import { isSettled, signatureOf } from '../../../shared/system/files/stat-signature.ts'
import { identityAt, type Tree, type TreeFile } from '../../../shared/system/files/walk.ts'

/** A smaller tree is walked in a few milliseconds, which depends on nothing. */
export const MIN_WATCHED_FILES = 1000

/** The kernel does not report a write through a memory map, or through a hard link that was made since the walk. */
const TRUSTED_FOR_MS = 300_000

/**
 * By the type that statfs gives. On any other a file can change with no event: on NFS or FUSE from elsewhere, on overlayfs
 * in a layer, on ZFS by a rollback.
 */
const LOCAL_FILE_SYSTEMS = new Set(
  Object.values({
    btrfs: 0x9123683e,
    ext: 0xef53,
    f2fs: 0xf2f52010,
    tmpfs: 0x01021994,
    xfs: 0x58465342,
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
    // Each watch that ends queues an event, which Node discards. Once those fill the queue, edits are lost until it is read.
    const mayOverflow = (this.#trees.get(key)?.watchers.size ?? 0) > halfOfLimit('max_queued_events')
    if (mayOverflow) this.#dropAll()
    else this.#drop(key)
    const watched = mayOverflow || this.#small.has(key) ? undefined : this.#begin(key)
    const [startedAt, mounts] = [Date.now(), watched && unlessSystemError(readMounts)]
    const mountPoints = mountPointsIn(mounts ?? '')
    let room = watched === undefined ? 0 : this.#room()
    const walked = walk((folder) => {
      if (watched !== undefined && room > 0)
        room = unlessSystemError(() => this.#watch(watched, folder, mountPoints)) ? room - 1 : 0
    })
    const { tree, scan } = walked
    if (tree.files.size < MIN_WATCHED_FILES) this.#small.set(key, true)
    else this.#small.delete(key)
    if (watched === undefined || mounts === undefined || room <= 0 || this.#small.has(key)) return walked

    const targets = unlessSystemError(() => unlistedTargets(tree))
    if (targets === undefined) return walked
    const unwatched = [...tree.files.values(), ...targets].filter(
      ({ realPath, stats }) =>
        !watched.watchers.has(realPath) &&
        (stats.nlink > 1 || !watched.watchers.has(dirname(realPath)) || mountPoints.has(realPath)),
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

  #watch({ watchers, checks }: Watched, folder: string, mountPoints: ReadonlySet<string>): boolean {
    if (watchers.has(folder)) return true
    // Nothing reports that a folder above the watched ones has been renamed, or one above the source of a bind mount.
    if (!watchers.has(dirname(folder)) || mountPoints.has(folder)) {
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
    return [...this.#trees.values()].reduce(
      (room, { watchers }) => room - watchers.size,
      halfOfLimit('max_user_watches'),
    )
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

function halfOfLimit(name: string): number {
  return Math.floor(Number(unlessSystemError(() => readFileSync(`/proc/sys/fs/inotify/${name}`, 'utf8')) ?? 0) / 2)
}

/** What links lead to other than the tree's files. One may yet become such a file, as when the master is allowed to read it. */
function unlistedTargets({ links, files }: Tree): TreeFile[] {
  const listed = new Set(Array.from(files.values(), ({ realPath }) => realPath))
  return [...links.values()].flatMap((realPath) =>
    realPath === undefined || listed.has(realPath) ? [] : [{ realPath, stats: statSync(realPath) }],
  )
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
