import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { readGitSettings } from '../../../shared/config/git-remotes.ts'
import { treeOptionsOf } from '../../../shared/config/tree-options.ts'
import { fetchForRun } from '../../../shared/system/git/masterless.ts'
import { TreeSource } from '../../../shared/system/git/tree-source.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import type { Gaps } from './gaps.ts'
import { type Installation, placeOfOption } from './installation.ts'

/** The state tree, with its git remotes fetched afresh into the check's own folder. Without them, it is not whole. */
export async function openTrees({ master, server, minions }: Installation, gaps: Gaps) {
  const options = treeOptionsOf(server.opts)
  try {
    const git = readGitSettings(server.opts)
    const files = new TreeSource(options, async () => git && fetchForRun(git, silentLogger))
    for (const saltenv of await files.environments()) await files.list(saltenv)
    return { files, isWhole: true }
  } catch (error) {
    const place = placeOfOption(server.files, 'gitfs_remotes')
    if (!(error instanceof BrineError) || place === undefined) throw error
    const problem = `No highstate was compiled, since the trees in git cannot be read: ${error.message}`
    const advice = 'Run this again where the remotes can be fetched.'
    for (const side of master === undefined ? (['minions'] as const) : (['master', 'minions'] as const))
      gaps.add(
        { side, weight: 'doubt', problem, place, advice },
        minions.map(({ id }) => id),
      )
    return { files: new TreeSource(options, async () => undefined), isWhole: false }
  }
}
