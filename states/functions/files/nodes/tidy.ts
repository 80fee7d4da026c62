import { basename, dirname, join, resolve } from 'node:path'
import { orNothing } from '../../../../modules/api/argument-types.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { DAY_MS, PRUNING_PARAMS, planPruning, prune } from '../../../../modules/files/host/pruning.ts'
import type { FileReader, Stats } from '../../../../modules/files/host/reader.ts'
import { isExpected } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, number, oneOf, oneOrMore, refine, text } from '../../../../shared/data/params/types.ts'
import { compileRegex } from '../../../../shared/data/python/regex.ts'
import { parseSize } from '../../../../shared/data/sizes.ts'
import { blocked, change, converged, refused } from '../../../api/plan.ts'
import { definePathState } from '../common/path-state.ts'

const name = required(text, 'The path of the folder.')

export const pruned = definePathState({
  name: 'file.pruned',
  summary: 'Remove a folder that is empty. Fails if it is not.',
  params: {
    name,
    ...PRUNING_PARAMS,
    ignore_errors: defaulted(flag, false, 'Implies `recurse`, and leaves folders that are not empty without failing.'),
  },
  plan(path, { ignore_errors, older_than, ...args }, probe) {
    const read = probe.read(hostFiles)
    if (!read.isDirectory(path)) return converged(`Directory ${path} is not present`)
    read.requireSafeWayTo(path)
    const recurse = args.recurse || ignore_errors
    const plan = planPruning(read, path, { recurse, older_than })
    const failure = `Failed to remove directory ${path}`
    const report = ({ deleted, errors }: typeof plan) =>
      errors.length > 0 && !ignore_errors
        ? { failed: true, comment: failure, changes: { deleted, errors } }
        : {
            failed: false,
            comment: recurse ? `Recursively removed empty directories under ${path}` : `Removed directory ${path}`,
            changes: deleted.length === 0 ? {} : { deleted: recurse ? deleted.toSorted() : path },
          }
    const expected = report(plan)
    if (plan.deleted.length === 0)
      return expected.failed
        ? { kind: 'blocked', comment: failure, explain: async () => expected }
        : converged(`Nothing to remove from directory ${path}`)
    return change({
      comment: `Directory ${path} is set for removal`,
      changes: expected.changes,
      apply: async (host) => report(await prune(host.write(hostFiles), plan)),
    })
  },
})

function oneOfAnyCase<const T extends string>(...choices: T[]) {
  return refine(text, oneOf(...choices).label, (word) =>
    choices.find((choice) => choice.toLowerCase() === word.toLowerCase()),
  )
}

const TIDY_PARAMS = {
  name,
  age: defaulted(number, 0, 'Removes what is at least this many calendar days old.'),
  matches: defaulted(oneOrMore(text), ['.*'], 'Regular expressions, one of which must match the start of the name.'),
  rmdirs: defaulted(flag, false, 'Removes folders too, with what they hold.'),
  size: defaulted(
    refine(text, 'a size such as 4096 or 10MB', (size) => parseSize(size, 'B', true)),
    0,
    'Removes files of at least this size.',
  ),
  exclude: defaulted(oneOrMore(text), [], 'Regular expressions for the names to keep.'),
  full_path_match: defaulted(flag, false, 'Matches whole paths, not names.'),
  followlinks: defaulted(flag, false, 'Looks in folders that links lead to.'),
  time_comparison: defaulted(oneOfAnyCase('atime', 'ctime', 'mtime'), 'atime', 'The time that `age` goes by.'),
  age_size_logical_operator: defaulted(oneOfAnyCase('AND', 'OR'), 'OR', 'Whether both limits must be met, or one.'),
  age_size_only: optional(orNothing<string>(oneOfAnyCase('age', 'size'), ''), 'The one limit that counts.'),
  rmlinks: defaulted(flag, true, 'Removes symbolic links too.'),
}

type TidyArgs = Args<typeof TIDY_PARAMS>

export const tidied = definePathState({
  name: 'file.tidied',
  summary: 'Remove old or large files from a folder. With neither `age` nor `size`, all that match.',
  params: TIDY_PARAMS,
  examples: ["/var/log/app: {file.tidied: [{matches: ['.*\\.gz$']}, {age: 30}, {time_comparison: mtime}]}"],
  plan(path, args, probe) {
    const read = probe.read(hostFiles)
    if (resolve(path) === '/' && args.matches.includes('.*')) return refused('Refusing to tidy everything in "/"')
    if (!read.isDirectory(path)) return blocked(`${path} does not exist or is not a directory.`)
    const due = findDue(read, path, args)
    if (due.length === 0) return converged(`Nothing to remove from directory ${path}`)
    for (const sibling of new Map(due.map((each) => [dirname(each), each])).values()) read.requireSafeWayTo(sibling)
    return change({
      comment: `${path} is set for tidy`,
      changes: { removed: due },
      async apply(host) {
        const removed: string[] = []
        try {
          for (const each of due) {
            await host.write(hostFiles).remove(each)
            removed.push(each)
          }
        } catch (error) {
          if (!isExpected(error)) throw error
          return { failed: true, comment: error.message, changes: removed.length > 0 ? { removed } : {} }
        }
        return { comment: `Removed ${due.length} files or directories from directory ${path}` }
      },
    })
  },
})

/** What is to go, each entry before its folder. A folder stays if it holds something excluded, or not yet due. */
function findDue(read: FileReader, root: string, args: TidyArgs): string[] {
  const [wanted, excluded] = [matcherOf(args.matches, args), matcherOf(args.exclude, args)]
  const due: string[] = []
  const visited = new Set<string>()

  /** Tells whether the folder holds something that must stay. */
  function visit(folder: string): boolean {
    const real = read.realpath(folder)
    if (visited.has(real)) return true
    visited.add(real)
    const paths = (read.list(folder) ?? []).map((name) => join(folder, name))
    const folders = paths.filter((path) => (args.followlinks ? read.stat(path) : read.lstat(path))?.isDirectory())
    const keepInside = new Set(folders.filter(visit))
    let holdsKept = false
    for (const path of paths) {
      // Only now, since listing a folder may change its time of access.
      const stats = read.lstat(path)
      if (stats === undefined) continue
      const isRemovable = stats.isDirectory() ? args.rmdirs : args.rmlinks || !stats.isSymbolicLink()
      if (keepInside.has(path) || excluded(path)) holdsKept = true
      else if (wanted(path) && isRemovable && meetsLimits(stats, args)) due.push(path)
      else if (wanted(path)) holdsKept = true
    }
    return holdsKept
  }

  visit(root)
  return due
}

function matcherOf(patterns: readonly string[], { full_path_match }: TidyArgs): (path: string) => boolean {
  const regexes = patterns.map((pattern) => compileRegex(pattern))
  return (path) => regexes.some((regex) => regex.match(full_path_match ? path : basename(path)) !== undefined)
}

/** A limit that is not set does not count: if it did, everything would meet it, and `age` alone would remove all. */
function meetsLimits(stats: Stats, args: TidyArgs): boolean {
  const met = []
  if (args.age > 0 && args.age_size_only !== 'size')
    met.push(dayOf(new Date()) - dayOf(stats[args.time_comparison]) >= args.age)
  if (args.size > 0 && args.age_size_only !== 'age') met.push(stats.isFile() && stats.size >= args.size)
  return met.every(Boolean) || (args.age_size_logical_operator === 'OR' && met.some(Boolean))
}

/** The number of a day in the local calendar. */
function dayOf(time: Date): number {
  return Date.UTC(time.getFullYear(), time.getMonth(), time.getDate()) / DAY_MS
}
