import type { Operation, Refreshed } from '../system/manager.ts'

// zypper's `--xmlout`. Of each kind of element, only the attributes or the plain text are needed.

const ENTITIES = new Map(Object.entries({ '&lt;': '<', '&gt;': '>', '&quot;': '"', '&apos;': "'", '&amp;': '&' }))
/** The repository of an installed package that no real one has. */
const INSTALLED_ONLY = '(System Packages)'

const ACTIONS = new Map<string, Operation['action']>([
  ['to-install', 'add'],
  ['to-upgrade', 'replace'],
  ['to-downgrade', 'replace'],
  ['to-upgrade-change-arch', 'replace'],
  ['to-downgrade-change-arch', 'replace'],
  ['to-remove', 'remove'],
])

export interface Solvable {
  /** As `name.arch`. */
  readonly name: string
  readonly version: string
  readonly isOnOffer: boolean
}

/** The packages among the elements called `tag`. Patterns, products and source packages are left out. */
export function parseSolvables(xml: string, tag: 'solvable' | 'update'): Solvable[] {
  return Array.from(xml.matchAll(new RegExp(`<${tag} ([^>]*)>`, 'g'))).flatMap(([, written = '']) => {
    const pairs = Array.from(written.matchAll(/([\w-]+)="([^"]*)"/g), ([, key, value = '']) => [key, decode(value)])
    const { kind, type, name, arch, edition, repository } = Object.fromEntries(pairs)
    if ((kind ?? type) !== 'package') return []
    return { name: `${name}.${arch}`, version: edition, isOnOffer: repository !== INSTALLED_ONLY }
  })
}

/** Reads the summary of a dry run. */
export function parseOperations(xml: string, normalize: (name: string) => string): Operation[] {
  return [...ACTIONS].flatMap(([tag, action]) =>
    textsOf(xml, tag)
      .flatMap((section) => parseSolvables(section, 'solvable'))
      .map(({ name, version }) => ({ action, name: normalize(name), version })),
  )
}

/** Reads `zypper info`, which shows the version that zypper would choose, by `name.arch`. */
export function parseCandidates(xml: string): [name: string, version: string][] {
  const blocks = decode(xml).matchAll(/^Name +: (\S+) *\nVersion +: (\S+) *\nArch +: (\S+)/gm)
  return Array.from(blocks, ([, name, version = '', architecture]) => [`${name}.${architecture}`, version])
}

/** Reads `zypper locks`. A lock with no type is on every type. */
export function parseLocks(xml: string): Set<string> {
  const onPackages = textsOf(xml, 'lock').filter((lock) => !lock.includes('<type>') || lock.includes('<type>package<'))
  return new Set(onPackages.flatMap((lock) => textsOf(lock, 'name').map(decode)))
}

export function parseRefresh(xml: string): Refreshed {
  const reports = decode(xml).matchAll(/Repository '(.*)' is up to date|(Building) repository '(.*)' cache/g)
  const indexes = new Map(
    Array.from(reports, ([, current, building, built = '']) => [current ?? built, building !== undefined]),
  )
  return { indexes, unreachable: [] }
}

/** Its errors and rpm's, and the conflicts and other questions on which it gave up. */
export function parseComplaints(xml: string): string[] {
  const errors = Array.from(
    xml.matchAll(/<message type="(?:error">|\w+">(?=error:))([^<]*)</g),
    ([, text = '']) => text,
  )
  const questions = textsOf(xml, 'prompt').flatMap((prompt) => textsOf(prompt, 'description'))
  return [...new Set([...errors, ...questions].map((text) => decode(text).trim()))]
}

function textsOf(xml: string, tag: string): string[] {
  return Array.from(xml.matchAll(new RegExp(`<${tag}(?: [^>]*)?>(.*?)</${tag}>`, 'gs')), ([, text = '']) => text)
}

function decode(text: string): string {
  return text.replace(/&\w+;/g, (entity) => ENTITIES.get(entity) ?? entity)
}
