import type { ComponentChildren } from 'preact'
import type { Commit } from '../../master/api/shapes.ts'
import { useSome } from './page.tsx'

const COMMIT_LENGTH = 7

export function shortCommits(ids: readonly string[]): string {
  return [...new Set(ids)].map((id) => id.slice(0, COMMIT_LENGTH)).join(' + ')
}

/** States and pillar that come from one commit are one tag. */
export function Commits({ commits = [] }: { commits?: readonly Commit[] }) {
  return (
    <>
      {[...new Set(commits.map(({ commit }) => commit))].map((id) => {
        const uses = commits.filter(({ commit }) => commit === id)
        const about = uses.map(({ tree, environment, remote }) => `${tree} of ${environment}, from ${remote}`)
        return (
          <code key={id} class="commit" title={[id, ...about].join('\n')}>
            <span class="unseen">commit </span>
            {uses.every(({ tree }) => tree === 'pillar') && 'pillar '}
            {shortCommits([id])}
          </code>
        )
      })}
    </>
  )
}

/** A name that loses its middle when there is no room, since names often differ only at one end. */
export function Ends({ text }: { text: string }) {
  const characters = [...text]
  const cut = characters.length > 16 ? Math.ceil(characters.length / 2) : characters.length
  return (
    <bdi class="ends" title={text}>
      <span>{characters.slice(0, cut).join('')}</span>
      <span>
        <bdi>{characters.slice(cut).join('')}</bdi>
      </span>
    </bdi>
  )
}

interface ChipsProps {
  ids: readonly string[]
  hrefOf: (id: string) => string
}

/** Links to the first few of any number of minions. */
export function MinionChips({ ids, hrefOf }: ChipsProps): ComponentChildren {
  const [shown, more] = useSome(ids, 10, 200)
  return (
    <ul class="chips">
      {shown.map((id) => (
        <li key={id}>
          <a href={hrefOf(id)}>{id}</a>
        </li>
      ))}
      {more && <li class="plain">{more}</li>}
    </ul>
  )
}
