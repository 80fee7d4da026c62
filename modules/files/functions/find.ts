import { constants } from 'node:fs'
import { basename } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, rest } from '../../../shared/data/params/params.ts'
import { flag, integer, listOf, oneOf, refine, text } from '../../../shared/data/params/types.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { compileRegex, RegexFlag } from '../../../shared/data/python/regex.ts'
import { compare } from '../../../shared/data/values/compare.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { AccountDatabase } from '../host/accounts.ts'
import { expandGlob } from '../host/glob.ts'
import type { FileReader, WalkEntry } from '../host/reader.ts'
import { definePathFunction, PATH } from './host-access.ts'
import { searchableText } from './search.ts'

const TYPE_LETTERS = new Map([
  [constants.S_IFBLK, 'b'],
  [constants.S_IFCHR, 'c'],
  [constants.S_IFDIR, 'd'],
  [constants.S_IFREG, 'f'],
  [constants.S_IFLNK, 'l'],
  [constants.S_IFIFO, 'p'],
  [constants.S_IFSOCK, 's'],
])
const SECONDS = new Map(Object.entries({ w: 604_800, d: 86_400, h: 3600, m: 60, s: 1 }))

const words = (written: string): string[] => written.match(/[^\s,]+/g) ?? []
const fields = listOf(oneOf('path', 'name', 'size', 'type', 'mode', 'mtime', 'user', 'group', 'md5'))
const types = refine(text, 'letters out of abcdflps', (letters) =>
  /^[abcdflps, ]+$/.test(letters) ? letters.replace('a', 'bcdflps') : undefined,
)

const sizeTest = refine(text, 'a size such as +10m', (written) => {
  const [, sign, amount, unit = ''] =
    /^([-+]?)\s*(\d+(?:\.\d+)?)\s*([bkmgt]?)$/.exec(written.trim().toLowerCase()) ?? []
  const step = 1024 ** 'bkmgt'.indexOf(unit)
  const bound = Math.floor(Number(amount) * step)
  if (amount === undefined) return undefined
  return (size: number) => (sign === '-' ? size <= bound : size >= bound && (sign === '+' || size < bound + step))
})

const ageTest = refine(text, 'an age such as 1w2d', (written) => {
  if (!/^[-+]?(?:\s*\d+(?:\.\d*)?\s*[wdhms])*\s*(?:\d+(?:\.\d*)?)?$/i.test(written)) return undefined
  const parts = [...written.toLowerCase().matchAll(/([\d.]+)\s*([wdhms]?)/g)]
  const age = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (SECONDS.get(unit || 'd') ?? 0), 0)
  const limitMs = Date.now() - age * 1000
  return (modifiedMs: number) => (written.startsWith('-') ? modifiedMs >= limitMs : modifiedMs <= limitMs)
})

const PARAMS = {
  path: PATH,
  actions: rest('`delete` stands for `delete=f`, and `print` for `print=path`.'),
  name: optional(text, 'A shell pattern for the name.'),
  iname: optional(text, 'The same, ignoring case.'),
  regex: optional(text, 'A regular expression for the start of the name.'),
  iregex: optional(text, 'The same, ignoring case.'),
  type: optional(types, 'The kinds of entry, as letters of `find -type`.'),
  owner: optional(text, 'Users, separated by commas.'),
  group: optional(text, 'Groups, separated by commas.'),
  size: optional(sizeTest, 'The size; with `+` at least, with `-` at most.'),
  mtime: optional(ageTest, 'The least time since the last change; with `-` the most.'),
  grep: optional(text, 'A regular expression for the contents.'),
  mindepth: defaulted(integer, 0, 'The least depth; 0 is the path itself.'),
  maxdepth: optional(integer, 'The greatest depth.'),
  print: optional(
    refine(text, fields.label, (written) => fields.read(words(written))),
    'What to give for each entry, separated by commas.',
  ),
  delete: optional(types, 'Removes the entries of these kinds; `a` for all.'),
  test: defaulted(flag, false, 'Only lists what `delete` would remove.'),
}

type Query = Args<typeof PARAMS>

export const find = definePathFunction({
  name: 'file.find',
  summary: 'List, or delete, what is below the paths that match a pattern.',
  effect: 'writes',
  params: PARAMS,
  unsupported: ['exec'],
  async run(path, query, { read, write }) {
    if (query.actions.some((action) => action !== 'delete' && action !== 'print'))
      throw new BrineError('invalid', 'file.find takes its criteria as keywords, such as name=*.conf')
    const isWanted = await compileQuery(read, query)
    const found = expandGlob(read, path)
      .flatMap((root) => entriesBelow(read, root, query))
      .filter(isWanted)
    const deleted = query.delete ?? (query.actions.includes('delete') ? 'f' : undefined)
    const chosen = found.filter((entry) => deleted?.includes(letterOf(entry)) ?? true)
    const rows: Value[] = []
    for (const entry of chosen) rows.push(await describe(read, entry, query.print ?? ['path']))
    if (deleted !== undefined && !query.test) for (const entry of chosen) await write.remove(entry.path)
    return rows.sort((a, b) => compare(a, b))
  },
})

/** As in Salt, a link counts as what it points at, but is not searched. */
function entriesBelow(read: FileReader, root: string, { mindepth, maxdepth }: Query): WalkEntry[] {
  const depthOf = (path: string): number => path.split('/').filter((part) => part !== '' && part !== '.').length
  const stats = read.lstat(root)
  return [...(stats ? [{ path: root, stats }] : []), ...read.walk(root, maxdepth)]
    .filter(({ path }) => depthOf(path) - depthOf(root) >= mindepth)
    .map((entry) => (entry.stats.isSymbolicLink() ? { ...entry, stats: read.stat(entry.path) ?? entry.stats } : entry))
}

async function compileQuery(read: FileReader, query: Query): Promise<(entry: WalkEntry) => boolean> {
  const [uids, gids] = [await idsOf(read.users, query.owner), await idsOf(read.groups, query.group)]
  const { name, iname, regex, iregex, type, size, mtime, grep } = query
  return (entry) => {
    const { path, stats } = entry
    const base = basename(path)
    return (
      (name === undefined || fnmatch(base, name)) &&
      (iname === undefined || fnmatch(base.toLowerCase(), iname.toLowerCase())) &&
      (regex === undefined || compileRegex(regex).match(base) !== undefined) &&
      (iregex === undefined || compileRegex(iregex, RegexFlag.IGNORECASE).match(base) !== undefined) &&
      (type?.includes(letterOf(entry)) ?? true) &&
      (uids?.includes(stats.uid) ?? true) &&
      (gids?.includes(stats.gid) ?? true) &&
      (size?.(stats.size) ?? true) &&
      (mtime?.(stats.mtimeMs) ?? true) &&
      (grep === undefined || (stats.isFile() && compileRegex(grep).test(searchableText(read, path) ?? '')))
    )
  }
}

async function idsOf(database: AccountDatabase, names: string | undefined): Promise<number[] | undefined> {
  if (names === undefined) return undefined
  return Promise.all(words(names).map((name) => database.requireId(/^\d+$/.test(name) ? Number(name) : name)))
}

function letterOf({ stats }: WalkEntry): string {
  return TYPE_LETTERS.get(stats.mode & constants.S_IFMT) ?? '?'
}

async function describe(read: FileReader, entry: WalkEntry, wanted: NonNullable<Query['print']>): Promise<Value> {
  const { path, stats } = entry
  const getters = {
    path: () => path,
    name: () => basename(path),
    size: () => stats.size,
    type: () => letterOf(entry),
    mode: () => stats.mode & 0o777,
    mtime: () => Math.floor(stats.mtimeMs / 1000),
    user: () => read.users.nameOf(stats.uid),
    group: () => read.groups.nameOf(stats.gid),
    md5: () => (stats.isFile() ? read.hash(path, 'md5') : ''),
  }
  const row = await Promise.all(wanted.map(async (field) => getters[field]()))
  return row.length > 1 ? row : (row[0] ?? path)
}
