import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { readGitSettings } from '../../../shared/config/git-remotes.ts'
import { optional } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { fetchEverywhere } from '../git-snapshot.ts'
import { defineRunner } from '../runner.ts'

export const update = defineRunner({
  name: 'git_pillar.update',
  summary: 'Fetch the remotes of the git pillar, and return once every master serves them. Those that moved are True.',
  params: {
    branch: optional(text, 'Only the remotes that are configured with this branch.'),
    repo: optional(text, 'Only those with this address or `name`.'),
  },
  async run({ branch, repo }, caller) {
    const all = Object.values(readGitSettings(caller.config.opts)?.layout.pillar ?? {}).flat()
    if (all.length === 0) throw new BrineError('not_found', 'No git_pillar remotes are configured')
    const remotes = all.filter(
      (each) => (branch ?? each.branch) === each.branch && [each.url, each.label].includes(repo ?? each.url),
    )
    if (remotes.length === 0)
      throw new BrineError('not_found', 'Specified git branch/repo not found in ext_pillar config')
    const moved = await fetchEverywhere(remotes, caller)
    return new Dict(remotes.map(({ id, mirror }) => [id, moved.has(mirror) || null]))
  },
})
