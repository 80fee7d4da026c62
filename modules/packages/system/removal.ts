import { versionMatcher } from '../versions/constraint.ts'
import type { Choice } from './manager.ts'
import type { PackageReader } from './reader.ts'
import type { Request, Transaction } from './transaction.ts'

/** What there is to remove: nothing for a package that is absent, or is at another version than the one named. */
export async function findRemovable(
  read: PackageReader,
  requests: readonly Request[],
  purge: boolean,
  ignoreEpoch?: boolean,
): Promise<Choice[]> {
  const { installed, remnants } = await read.inventory()
  return requests.flatMap(({ name: given, version }) => {
    const name = read.normalizeName(given)
    const present = installed.get(name) ?? (purge ? remnants.get(name) : undefined) ?? []
    if (version === undefined) return present.length > 0 ? [{ name }] : []
    return present
      .filter(versionMatcher(version, read.compareVersions, { ignoreEpoch }))
      .map((match) => ({ name, version: match }))
  })
}

/** Salt reports a purge by apt in two parts. */
export function describeRemoval(read: PackageReader, { changes, remnants }: Transaction, purge: boolean) {
  const anything = changes.size + remnants.size > 0
  return purge && read.family === 'apt' && anything ? { removed: remnants, installed: changes } : changes
}
