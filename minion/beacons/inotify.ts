import { type FSWatcher, lstatSync, readdirSync, type Stats, watch } from 'node:fs'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import { pause } from '../../shared/base/async/wait.ts'
import { BrineError, ifPresent } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { type Args, defaulted, required } from '../../shared/data/params/params.ts'
import { anything, dict, flag, listOf, mapOf, oneOf, oneOrMore, readAs, text } from '../../shared/data/params/types.ts'
import { fnmatch } from '../../shared/data/python/glob.ts'
import { compileRegex } from '../../shared/data/python/regex.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { type Beacon, type BeaconRun, poll } from './beacon.ts'

/**
 * Node passes on only that something happened to a name, so the kind of change comes from comparing what is there with
 * what was. Each kind answers to these masks, the first of which that is asked for names the event.
 */
const MASKS = {
  created: ['create', 'moved_to', 'close_write'],
  deleted: ['delete', 'delete_self', 'moved_from', 'move_self'],
  written: ['modify', 'close_write', 'moved_to'],
  retouched: ['attrib'],
} as const

const WATCH_PARAMS = {
  mask: defaulted(
    oneOrMore(oneOf(...new Set(Object.values(MASKS).flat()))),
    ['create', 'delete', 'modify'],
    'The changes to report.',
  ),
  recurse: defaulted(flag, false, 'Watch the folders below too.'),
  auto_add: defaulted(flag, false, 'Watch folders that are made later.'),
  exclude: defaulted(listOf(anything), [], 'Path prefixes, wildcards, and `pattern: {regex: True}`.'),
}

/** A burst of writes to one file is one change. */
const SETTLE_MS = 20

export const inotify: Beacon = async (run) => {
  const params = {
    files: required(mapOf(anything), 'Settings by path.'),
    coalesce: defaulted(flag, true, 'Always on.'),
  }
  const { files } = bind({ name: 'the inotify beacon', params }, [], run.settings)
  const watches = Array.from(files, ([path, settings]) => {
    if (!isAbsolute(path)) throw new BrineError('invalid', `'${path}' is not an absolute path`)
    const fields = readAs(dict, settings ?? new Dict(), `the settings of ${path}`)
    return new PathWatch(resolve(path), bind({ name: `the watch on ${path}`, params: WATCH_PARAMS }, [], fields), run)
  })
  try {
    // The path's folder may not exist yet, or be removed and made again.
    await poll(run, () => {
      for (const each of watches) each.attach()
    })
  } finally {
    for (const each of watches) each.close()
  }
}

/** One path. Its folder is watched rather than the file, so that a replacement by rename does not end the watch. */
class PathWatch {
  readonly #watchers = new Map<string, FSWatcher>()
  readonly #known = new Map<string, Stats>()
  readonly #touched = new Set<string>()
  readonly #exclusions: readonly ((path: string) => boolean)[]
  #parentInode: number | undefined
  #fault: unknown

  constructor(
    private readonly root: string,
    private readonly settings: Args<typeof WATCH_PARAMS>,
    private readonly run: BeaconRun,
  ) {
    this.#exclusions = settings.exclude.map(exclusion)
  }

  attach(): void {
    if (this.#fault !== undefined) throw this.#fault
    const inode = ifPresent(() => lstatSync(dirname(this.root)))?.ino
    if (inode === this.#parentInode) return
    this.close()
    this.#parentInode = inode
    this.#watchFolder(dirname(this.root), (path) => path === this.root)
    this.#scan(this.root, true)
  }

  close(): void {
    for (const watcher of this.#watchers.values()) watcher.close()
    this.#watchers.clear()
    this.#known.clear()
  }

  #scan(path: string, descend: boolean): void {
    const stats = ifPresent(() => lstatSync(path))
    if (stats === undefined) return
    this.#known.set(path, stats)
    if (!stats.isDirectory() || !descend) return
    this.#watchFolder(path, (child) => !this.#exclusions.some((excludes) => excludes(child)))
    for (const name of ifPresent(() => readdirSync(path)) ?? []) this.#scan(join(path, name), this.settings.recurse)
  }

  #watchFolder(folder: string, wanted: (path: string) => boolean): void {
    const watcher = ifPresent(() =>
      watch(
        folder,
        (_kind, name) => name !== null && wanted(join(folder, name)) && void this.#touch(join(folder, name)),
      ),
    )
    this.#watchers.get(folder)?.close()
    if (watcher !== undefined)
      this.#watchers.set(
        folder,
        watcher.on('error', () => watcher.close()),
      )
  }

  async #touch(path: string): Promise<void> {
    if (this.#touched.has(path)) return
    this.#touched.add(path)
    await pause(SETTLE_MS)
    this.#touched.delete(path)
    try {
      if (!this.run.signal.aborted) this.#compare(path)
    } catch (error) {
      this.#fault = error
    }
  }

  #compare(path: string): void {
    const before = this.#known.get(path)
    const now = ifPresent(() => lstatSync(path))
    if (now === undefined) {
      this.#known.delete(path)
      this.#watchers.get(path)?.close()
      this.#watchers.delete(path)
    } else this.#scan(path, now.ino !== before?.ino && (path === this.root || this.settings.auto_add))
    const kind = changeBetween(before, now)
    const mask = kind && MASKS[kind].find((name) => this.settings.mask.includes(name))
    if (mask === undefined) return
    const change = `IN_${mask.toUpperCase()}${(now ?? before)?.isDirectory() ? '|IN_ISDIR' : ''}`
    this.run.emit(path === this.root ? path : dirname(path), Dict.of({ path, change }))
  }
}

function changeBetween(before: Stats | undefined, now: Stats | undefined): keyof typeof MASKS | undefined {
  if (before === undefined) return now && 'created'
  if (now === undefined) return 'deleted'
  const rewritten =
    before.ino !== now.ino || (!now.isDirectory() && (before.mtimeMs !== now.mtimeMs || before.size !== now.size))
  return rewritten ? 'written' : 'retouched'
}

function exclusion(rule: Value): (path: string) => boolean {
  if (rule instanceof Dict) {
    const regexes = rule.keys().map((pattern) => compileRegex(str(pattern)))
    return (path) => regexes.some((regex) => regex.test(path))
  }
  const pattern = readAs(text, rule, 'an exclusion')
  return (path) => (pattern.includes('*') ? fnmatch(path, pattern) : path.startsWith(pattern))
}
