import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { dictsAt, listAt, sectionsOf, stateDetails, textAt } from '../../display/plan.ts'
import type { Commit, Plan, PlannedState } from '../shapes.ts'

/** The result of `state.plan`, in the words that `brine-run` has for it. */
export function planOf(result: Dict): Plan {
  const commits = result.get('commits')
  const commitsAt = (side: string) => (commits instanceof Dict ? dictsAt(commits, side).map(commitOf) : [])
  return {
    commits: { from: commitsAt('from'), to: commitsAt('to') },
    unchanged: listAt(result, 'unchanged').map(str),
    groups: sectionsOf(result).map(({ kind, group, minions, what, notes, details }) => ({
      kind: group.has('already_broken') ? 'still broken' : kind,
      minions,
      headline: what,
      notes: kind === 'changed' ? notes : [...notes, ...details.map((line) => line.slice('! '.length))],
      states: dictsAt(group, 'states').map(stateOf),
    })),
  }
}

function commitOf(commit: Dict): Commit {
  return {
    tree: textAt(commit, 'tree'),
    environment: textAt(commit, 'environment'),
    remote: textAt(commit, 'remote'),
    commit: textAt(commit, 'commit'),
  }
}

function stateOf(state: Dict): PlannedState {
  return {
    id: textAt(state, 'id'),
    name: textAt(state, 'name'),
    function: textAt(state, 'function'),
    sls: textAt(state, 'sls'),
    change: textAt(state, 'change'),
    details: stateDetails(state),
    files: dictsAt(state, 'files').map((file) => ({
      path: textAt(file, 'path'),
      change: textAt(file, 'change'),
      note: textAt(file, 'note'),
      diff: textAt(file, 'diff'),
    })),
  }
}
