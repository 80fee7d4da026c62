import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Choice } from './manager.ts'
import type { PackageReader } from './reader.ts'

/** How Salt reports one package's hold, after it was set or found to be right already. */
export function describeHold(read: PackageReader, name: string, held: boolean, changed: boolean) {
  const free = read.family === 'apt' ? 'install' : ''
  const comment = changed
    ? `Package ${name} is ${held ? 'now' : 'no longer'} being held.`
    : `Package ${name} is already set ${held ? '' : 'not '}to be held.`
  const changes: { old?: string; new?: string } = changed
    ? { old: held ? free : 'hold', new: held ? 'hold' : free }
    : {}
  return { name, changes, result: true, comment }
}

/** Those of `names` whose hold is not as wanted. */
export async function holdsToChange(
  read: PackageReader,
  names: readonly string[],
  held: boolean | undefined,
): Promise<string[]> {
  if (held === undefined) return []
  const holds = await read.holds()
  return names.filter((name) => holds.has(read.normalizeName(name)) !== held)
}

/** The held ones among packages that are about to change. Throws unless they may be released for that. */
export async function holdsToLift(read: PackageReader, changing: readonly Choice[], allowed: boolean | undefined) {
  if (changing.length === 0) return []
  const held = await holdsToChange(
    read,
    changing.map(({ name }) => name),
    false,
  )
  // Trees for Debian rely on Salt moving a held package there unasked.
  if (held.length === 0 || (allowed ?? read.family === 'apt')) return held
  throw new BrineError(
    'unavailable',
    `The following package(s) are held, and update_holds is not True: ${held.join(', ')}`,
  )
}
