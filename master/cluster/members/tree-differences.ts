import type { Trees } from '../trees/layout.ts'
import { type Member, membersUp } from './member.ts'

export const TREE_REMEDY =
  'deploy the same trees and options to every master and worker; a change of options takes a restart'

const SUBJECTS: Readonly<Record<keyof Trees, string>> = {
  files: 'file_roots',
  pillar: 'pillar tree',
  options: 'pillar configuration',
}

/** Whether a worker would render what a master with these trees would. */
export function rendersAlike(ours: Trees | undefined, theirs: Trees | undefined): boolean {
  return ours !== undefined && ours.pillar === theirs?.pillar && ours.options === theirs.options
}

/** Each way in which the running masters disagree, as in "the masters differ in their pillar tree: a, b | c". */
function masterDifferences(members: readonly Member[]): string[] {
  return Object.entries(SUBJECTS).flatMap(([kind, subject]) => {
    const groups = new Map<string, string[]>()
    for (const { name, trees } of membersUp(members, 'master')) {
      const digest = trees?.[kind as keyof Trees]
      if (digest !== undefined) groups.set(digest, [...(groups.get(digest) ?? []), name])
    }
    const lists = Array.from(groups.values(), (names) => names.join(', '))
    return groups.size > 1 ? [`the masters differ in their ${subject}: ${lists.join(' | ')}`] : []
  })
}

/** Why no running master gives this worker anything to render. Undefined if one does, or it is too early to tell. */
export function whyUnfit(worker: Member, members: readonly Member[]): string | undefined {
  const masters = membersUp(members, 'master').filter(({ trees }) => trees !== undefined)
  const sameVersion = masters.filter(({ version }) => version === worker.version)
  if (masters.length === 0 || worker.trees === undefined) return undefined
  if (sameVersion.length === 0) return 'its version differs from that of every master'
  if (sameVersion.some(({ trees }) => rendersAlike(trees, worker.trees))) return undefined
  const kind = sameVersion.some(({ trees }) => trees?.options === worker.trees?.options) ? 'pillar' : 'options'
  return `its ${SUBJECTS[kind]} differs from that of every master`
}

/** All of the above, for the log and `doctor`. */
export function treeDifferences(members: readonly Member[]): string[] {
  const idle = membersUp(members, 'worker').flatMap((worker) => {
    const why = whyUnfit(worker, members)
    return why === undefined ? [] : [`the worker ${worker.name} gets no work: ${why}`]
  })
  return [...masterDifferences(members), ...idle]
}
