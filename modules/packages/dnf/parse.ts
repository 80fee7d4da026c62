import { nonBlankLines } from '../../../shared/base/text/lines.ts'
import { addVersion } from '../system/manager.ts'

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

/** Reads `dnf versionlock list`: `name-0:1.0-1.*` from dnf 4, `Package name: name` from dnf 5. */
export function parseLocks(output: string): Set<string> {
  const locks = output.matchAll(/^(?:([^\s!]+)-\d+:\S+|Package name: (\S+))$/gm)
  return new Set(Array.from(locks, ([, name, laterName = '']) => name ?? laterName))
}
