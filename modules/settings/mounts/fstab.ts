import { linesWithEndings, terminated } from '../../../shared/base/text/lines.ts'
import { withoutTrailingSlash } from '../../../shared/system/files/paths.ts'

export const FSTAB_FIELDS = ['device', 'name', 'fstype', 'opts', 'dump', 'pass_num'] as const

export type FstabField = (typeof FSTAB_FIELDS)[number]

/** Without escapes. `name` is the mount point. */
export type FstabEntry = Readonly<Record<FstabField, string>>

interface FstabEdit {
  readonly status: 'new' | 'change' | 'present'
  readonly text: string
}

/** The device of these says little or is shared, so their entries are known by the mount point. */
const KNOWN_BY_NAME = 'none tmpfs sysfs proc fusectl debugfs securityfs devtmpfs cgroup nfs nfs4 glusterfs btrfs'.split(
  ' ',
)

/** fstab and the kernel's tables write a space as \040. Trees also write it as a backslash and a space. */
export function unescapeField(field: string): string {
  return field.replace(/\\(?:([01][0-7]{2})| )/g, (_all, octal = '040') =>
    String.fromCharCode(Number.parseInt(octal, 8)),
  )
}

function escapeField(field: string): string {
  return field.replace(/^#|[ \t\r\n]|\\(?=[0-7]{3})/g, (mark) => `\\${mark.charCodeAt(0).toString(8).padStart(3, '0')}`)
}

function parseLine(line: string): FstabEntry | undefined {
  const [device = '', name, fstype, opts = 'defaults', dump = '0', pass_num = '0'] = line
    .replace(/(^|\s)#.*/s, '')
    .trim()
    .split(/\s+/)
    .map(unescapeField)
  return name && fstype ? { device, name: withoutTrailingSlash(name), fstype, opts, dump, pass_num } : undefined
}

export function parseFstab(text: string): FstabEntry[] {
  return linesWithEndings(text).flatMap((line) => parseLine(line) ?? [])
}

/**
 * `matchOn` names the fields by which an older version of the entry is known. `managed` are the mount points that other
 * states keep in the table.
 */
export function setEntry(
  text: string,
  entry: FstabEntry,
  matchOn: readonly FstabField[],
  managed: readonly string[] = [],
): FstabEdit {
  const [device, name, fstype, opts, dump, pass] = FSTAB_FIELDS.map((field) => escapeField(entry[field]))
  const wanted = `${device}\t\t${name}\t${fstype}\t${opts}\t${dump} ${pass}\n`
  const lines = linesWithEndings(text)
  const older =
    matchOn.length > 0 ? lines.filter((line) => agrees(line, entry, matchOn)) : olderLines(lines, entry, managed)
  if (older.length === 0) return { status: 'new', text: terminated(text) + wanted }
  const after = lines
    .map((line) => (older.includes(line) && !agrees(line, entry, FSTAB_FIELDS) ? wanted : line))
    .join('')
  return { status: after === text ? 'present' : 'change', text: after }
}

/** An entry is known by its mount point. Failing that, a disk that has one other entry is taken to have moved. */
function olderLines(lines: readonly string[], entry: FstabEntry, managed: readonly string[]): string[] {
  const sameDevice = lines.filter((line) => agrees(line, entry, ['device']))
  if (entry.fstype === 'swap') return sameDevice
  const inPlace = sameDevice.filter((line) => agrees(line, entry, ['name']))
  if (inPlace.length > 0) return inPlace
  const samePoint = managed.includes(entry.name) ? [] : lines.filter((line) => agrees(line, entry, ['name']))
  if (samePoint.length > 0) return samePoint
  const isDisk = /^(\/[^/]|[A-Z]+=)/.test(entry.device) && !/(^|,)r?bind(,|$)/.test(entry.opts)
  if (!isDisk || KNOWN_BY_NAME.includes(entry.fstype) || sameDevice.length > 1) return []
  return sameDevice.filter((line) => !managed.includes(parseLine(line)?.name ?? ''))
}

export function removeEntries(text: string, name: string, device?: string): string {
  const goes = (entry: FstabEntry | undefined) =>
    entry?.name === name && (device === undefined || entry.device === device)
  return linesWithEndings(text)
    .filter((line) => !goes(parseLine(line)))
    .join('')
}

function agrees(line: string, wanted: FstabEntry, fields: readonly FstabField[]): boolean {
  const entry = parseLine(line)
  const spelling = (of: FstabEntry, field: FstabField) =>
    field === 'opts' ? of.opts.split(',').sort().join() : of[field]
  return entry !== undefined && fields.every((field) => spelling(entry, field) === spelling(wanted, field))
}
