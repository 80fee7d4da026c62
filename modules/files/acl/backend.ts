import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { refine, text } from '../../../shared/data/params/types.ts'
import { defineBackend } from '../../api/backend.ts'
import { runChecked } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'

const TAGS = ['user', 'group', 'mask', 'other'] as const

/** The kind of an entry, such as `user` or `default:group`. */
export interface AclType {
  readonly tag: (typeof TAGS)[number]
  /** A default entry is one that new files in a folder inherit. */
  readonly isDefault: boolean
}

export interface AclKey extends AclType {
  /** A user or group. Empty for the file's own, and for the mask and others. */
  readonly qualifier: string
}

export interface AclEntry extends AclKey {
  /** Read is 4, write 2 and execute 1. */
  readonly bits: number
  /** What the mask leaves of `bits`. */
  readonly effective: number
}

export interface FileAcl {
  readonly path: string
  /** `file`, `owner`, `group`, and `flags` if the file has set-id or sticky bits. */
  readonly header: ReadonlyMap<string, string>
  readonly entries: readonly AclEntry[]
}

export const aclType = refine(text, 'user, group, mask or other, perhaps after default:', (written) => {
  const [, prefix, word] = /^(d:|default:)?(\w+)$/.exec(written) ?? []
  const tag = TAGS.find((each) => each === word || each[0] === word)
  return tag && { tag, isDefault: prefix !== undefined }
})

/** A comma or a colon would start another entry or field for setfacl. */
export const aclName = refine(text, 'the name or id of a user or group', (name) =>
  /[,:\p{Cc}]/u.test(name) ? undefined : name,
)

export const aclPermissions = refine(text, 'letters of rwxX-, or an octal digit', (written) =>
  /^([rwxX-]*|[0-7])$/.test(written) ? written : undefined,
)

/** An `X` counts only where the file `isExecutable`. */
export function bitsOf(permissions: string, isExecutable = false): number {
  if (/^\d$/.test(permissions)) return Number(permissions)
  const has = (letter: string): number => Number(permissions.includes(letter))
  return has('r') * 4 + has('w') * 2 + (has('x') | (isExecutable ? has('X') : 0))
}

export function lettersOf(bits: number): string {
  return `${bits & 4 ? 'r' : '-'}${bits & 2 ? 'w' : '-'}${bits & 1 ? 'x' : '-'}`
}

export function hasAclTools(): boolean {
  return which('getfacl') !== undefined && which('setfacl') !== undefined
}

function run(program: 'getfacl' | 'setfacl', args: readonly string[]): Promise<string> {
  if (!hasAclTools()) throw new BrineError('unavailable', "getfacl and setfacl are missing: install the package 'acl'")
  return runChecked([program, ...args])
}

/** Links below a folder are not followed. A lone dash would stand for standard input. */
function operands(paths: readonly string[], recursive: boolean): string[] {
  return [...(recursive ? ['--recursive'] : []), '--', ...paths.map((path) => (path === '-' ? './-' : path))]
}

const reader = {
  version: async () => (await run('getfacl', ['--version'])).trim().split(/\s+/)[1] ?? '',

  async list(paths: readonly string[], { recursive = false, numeric = false }): Promise<FileAcl[]> {
    const options = ['--absolute-names', ...(numeric ? ['--numeric'] : [])]
    const listing = await run('getfacl', [...options, ...operands(paths, recursive)])
    return listing.split('\n\n').filter(Boolean).map(parseFile)
  },
}

const writer = {
  async set(keys: readonly AclKey[], permissions: string, paths: readonly string[], recursive: boolean) {
    const entries = keys.map((key) => `${formatKey(key)}:${permissions || '-'}`)
    await run('setfacl', [`--modify=${entries.join(',')}`, ...operands(paths, recursive)])
  },

  async remove(keys: readonly AclKey[], paths: readonly string[], recursive: boolean) {
    await run('setfacl', [`--remove=${keys.map(formatKey).join(',')}`, ...operands(paths, recursive)])
  },

  /** Leaves only what the mode says. */
  async wipe(paths: readonly string[], recursive: boolean) {
    await run('setfacl', ['--remove-all', ...operands(paths, recursive)])
  },
}

/** POSIX access control lists, through getfacl and setfacl. */
export const acls = defineBackend(() => ({ read: reader, write: writer }))

function formatKey({ isDefault, tag, qualifier }: AclKey): string {
  return `${isDefault ? 'default:' : ''}${tag}:${qualifier.replaceAll('\\', '\\\\')}`
}

function parseFile(block: string): FileAcl {
  const header = new Map<string, string>()
  const entries: AclEntry[] = []
  for (const line of block.split('\n')) {
    const [, key, value = ''] = /^# (\w+): (.*)$/s.exec(line) ?? []
    if (key !== undefined) header.set(key, unescapeName(value))
    const [, kind = '', name = '', own = '', effective = own] =
      /^((?:default:)?\w+):([^:]*):([rwx-]{3})(?:\s+#effective:(...))?/.exec(line) ?? []
    const type = aclType.read(kind)
    if (type) entries.push({ ...type, qualifier: unescapeName(name), bits: bitsOf(own), effective: bitsOf(effective) })
  }
  return { path: header.get('file') ?? '', header, entries }
}

/** getfacl doubles a backslash, and writes line breaks and some spaces in octal. */
function unescapeName(name: string): string {
  return name.replace(/\\(\\|[0-7]{3})/g, (_, code: string) =>
    code === '\\' ? code : String.fromCharCode(Number.parseInt(code, 8)),
  )
}
