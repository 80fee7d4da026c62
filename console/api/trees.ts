import type { Commit, Trees } from '../../master/api/shapes.ts'
import { type Polled, usePolled } from './polling.ts'

const EVERY_MS = 3000

/** What the master serves now in the environments of these commits. Nothing is asked if there are none. */
export function useServed(commits: readonly Pick<Commit, 'environment'>[]): Polled<Trees> {
  const environments = [...new Set(commits.map(({ environment }) => environment))]
  const query = new URLSearchParams(environments.map((name) => ['env', name]))
  return usePolled(commits.length > 0 ? `v1/trees?${query}` : undefined, EVERY_MS)
}

/** The commits that are served in the place of some of these. It is empty if they are all served. */
export function successors(commits: readonly Commit[], served: Trees): Commit[] {
  const placeOf = ({ tree, environment, remote }: Commit) => JSON.stringify([tree, environment, remote])
  const inPlaceOf = (now: Commit) => commits.filter((each) => placeOf(each) === placeOf(now))
  const isServed = (each: Commit) =>
    served.commits.some((now) => placeOf(now) === placeOf(each) && now.commit === each.commit)
  return served.commits.filter((now) => !inPlaceOf(now).every(isServed))
}
