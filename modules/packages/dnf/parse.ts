import { addVersion, type Operation } from '../system/manager.ts'

const ACTIONS = new Map<string, Operation['action']>([
  ['Installing', 'add'],
  ['Upgrading', 'replace'],
  ['Downgrading', 'replace'],
  ['Removing', 'remove'],
])

/** Name, architecture, version, repository and size. A long name pushes the rest onto the next line. */
const ROW = /^ (\S+)\s+(\S+)\s+(?:0:)?(\S+-\S+)\s+\S+\s+[\d.]+ /gm
/** A package that gives way to the row above: `name.arch version` from dnf 4, `name arch version` from dnf 5. */
const REPLACED = /^ +replacing +(\S+)(?:\.| +)(\w+) +(?:0:)?(\S+-\S+)/gm

/** `name.arch`, version and repository. */
const LISTED = /^(\S+\.(?!src\s)\w+)\s+(?:0:)?(\S+-\S+)\s+\S+ *$/gm

/** Reads `dnf list` and `dnf check-update`. The second indents the packages that others make obsolete, which are left out. */
export function parseListing(output: string, normalize: (name: string) => string): Map<string, string[]> {
  const packages = new Map<string, string[]>()
  for (const [, name = '', version = ''] of output.matchAll(LISTED)) addVersion(packages, normalize(name), version)
  return packages
}

/** Reads the table that dnf shows before it asks whether to go on. */
export function parseOperations(output: string, normalize: (name: string) => string): Operation[] {
  return output.split(/^(?=\S)/m).flatMap((section) => {
    const action = ACTIONS.get(/^\w+/.exec(section)?.[0] ?? '')
    if (action === undefined) return []
    const read = (pattern: RegExp, as: Operation['action']) =>
      Array.from(section.matchAll(pattern), ([, name, architecture, version]) => ({
        action: as,
        name: normalize(`${name}.${architecture}`),
        version,
      }))
    return [...read(REPLACED, 'remove'), ...read(ROW, action)]
  })
}

/** Reads `dnf versionlock list`: `name-0:1.0-1.*` from dnf 4, `Package name: name` from dnf 5. */
export function parseLocks(output: string): Set<string> {
  const locks = output.matchAll(/^(?:([^\s!]+)-\d+:\S+|Package name: (\S+))$/gm)
  return new Set(Array.from(locks, ([, name, laterName = '']) => name ?? laterName))
}
