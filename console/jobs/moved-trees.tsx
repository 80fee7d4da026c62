// A job reads the trees as they are when it is sent, which need not be as they were in its dry run or its plan.
import type { Commit, JobDraft } from '../../master/api/shapes.ts'
import { successors, useServed } from '../api/trees.ts'
import { Commits } from '../widgets/names.tsx'
import { Warning } from '../widgets/notices.tsx'

interface Move {
  readonly since: 'dry run' | 'plan'
  readonly newer: readonly Commit[]
}

/** The `planned` of the form's address, as `ENVIRONMENT:COMMIT,...`. */
export function plannedText(commits: readonly Commit[]): string {
  return [...new Set(commits.map(({ environment, commit }) => `${encodeURIComponent(environment)}:${commit}`))].join()
}

function readPlanned(text: string): Pick<Commit, 'environment' | 'commit'>[] {
  // Unlike decodeURIComponent, this takes an address that has been cut short.
  const pairs = new URLSearchParams(text.replaceAll(':', '=').replaceAll(',', '&'))
  return Array.from(pairs, ([environment, commit]) => ({ environment, commit }))
}

export function useMovedTrees(draft: JobDraft | undefined, planned = ''): Move {
  const isPinned = draft?.job.words.some((word) => word.startsWith('revision='))
  const tried = draft?.job.dryRun && !isPinned ? (draft.job.commits ?? []) : []
  const reviewed = draft ? tried : readPlanned(planned)
  const served = useServed(reviewed).data
  if (draft) return { since: 'dry run', newer: served ? successors(tried, served) : [] }
  const now = served?.commits ?? []
  const isAmong = (commits: typeof reviewed, one: { commit: string }) =>
    commits.some(({ commit }) => commit === one.commit)
  const hasMoved = reviewed.some((one) => !isAmong(now, one))
  return { since: 'plan', newer: hasMoved ? now.filter((one) => !isAmong(reviewed, one)) : [] }
}

export function MovedTrees({ since, newer }: Move) {
  if (newer.length === 0) return null
  return (
    <Warning>
      The trees have moved to <Commits commits={newer} /> since the {since}, and that is what would be applied. Make
      another {since} first.
    </Warning>
  )
}
