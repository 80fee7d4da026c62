import { dirname, join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Archive, type Member, readMembers } from './member.ts'
import { isSelected, partsOf, type Selection } from './selection.ts'

/** A member with its place below the target. */
export interface Placed extends Member {
  /** Relative and normalised; `.` for the target itself. For a hard link, `target` is such a path too. */
  readonly path: string
  /** The first part of the path as the archive has it, so `.` for `./bin/tool`. */
  readonly top: string
  readonly isTop: boolean
}

/** The selected members. It throws at one that would be written outside the target, by its name or through a link. */
export async function* placedMembers(archive: Archive, selection: Selection): AsyncGenerator<Placed> {
  const kinds = new Map<string, Member['kind']>()
  for await (const member of readMembers(archive)) {
    if (!isSelected(member.name, selection) || (selection.flatten && member.kind === 'directory')) continue
    const parts = partsOf(member.name, selection)
    const [top] = parts
    if (top === undefined) continue
    const path = join(...parts)
    const target = member.kind === 'hardlink' ? join('.', ...partsOf(member.target, selection)) : member.target
    const problem = findProblem(member.kind, path, target, kinds)
    if (problem !== undefined) throw new BrineError('denied', `the member ${JSON.stringify(member.name)} ${problem}`)
    kinds.set(path, member.kind)
    yield { ...member, path, target, top, isTop: parts.length === 1 }
  }
}

/** Reads the whole archive, so that one that is broken or hostile is refused before anything is written. */
export async function listMembers(archive: Archive, selection: Selection): Promise<Placed[]> {
  const members = []
  for await (const member of placedMembers(archive, selection)) members.push(member)
  return members
}

function findProblem(
  kind: Member['kind'],
  path: string,
  target: string,
  earlier: ReadonlyMap<string, Member['kind']>,
): string | undefined {
  const isFolder = (each: Member['kind'] | undefined): boolean => (each ?? 'directory') === 'directory'
  if (path === '.' && !isFolder(kind)) return 'would replace the target itself'
  for (let parent = dirname(path); parent !== '.'; parent = dirname(parent))
    if (!isFolder(earlier.get(parent))) return `would be written through ${parent}, which is not a folder`
  if (earlier.has(path) && isFolder(earlier.get(path)) !== isFolder(kind))
    return 'is in the archive both as a folder and as something else'
  if (kind === 'hardlink' && isFolder(earlier.get(target)))
    return 'is a hard link to something that is not in the archive'
  return undefined
}
