import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { addVersion, type Operation } from '../system/manager.ts'

/** rpm and `dnf repoquery` both take this. */
export const PACKAGE_FORMAT = 'package %{name} %{arch} %{epoch} %{version}-%{release}\n'

/** Reads a listing in `PACKAGE_FORMAT`, skipping the notices that plugins print. Signing keys have no architecture. */
export function parsePackages(output: string, normalize: (name: string) => string): Map<string, string[]> {
  const packages = new Map<string, string[]>()
  for (const line of nonBlankLines(output)) {
    const [marker, name, architecture = '', epoch = '', version] = line.split(' ')
    if (marker !== 'package' || !version?.includes('-') || ['(none)', 'src'].includes(architecture)) continue
    addVersion(packages, normalize(`${name}.${architecture}`), /^[1-9]/.test(epoch) ? `${epoch}:${version}` : version)
  }
  return packages
}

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
