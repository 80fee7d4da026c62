import { existsSync } from 'node:fs'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { readGitSettings } from '../../../shared/config/git-remotes.ts'
import { treeOptionsOf } from '../../../shared/config/tree-options.ts'
import { expandWildcards, type Roots } from '../../../shared/system/files/tree.ts'
import { fetchForRun } from '../../../shared/system/git/masterless.ts'
import { TreeSource } from '../../../shared/system/git/tree-source.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import type { Gaps } from './gaps.ts'
import { type Installation, placeOfOption } from './installation.ts'

/** The same roots, less the folders that are not there, as /srv/pillar is not on many masters. */
export function existingRoots(roots: Roots): Roots {
  return new Map(
    Array.from(roots, ([saltenv, folders]) => [
      saltenv,
      folders.filter((each) => expandWildcards(each).some(existsSync)),
    ]),
  )
}

/** The state tree, with its git remotes fetched afresh into the check's own folder. Without them, it is not whole. */
export async function openTrees({ master, server, minions }: Installation, gaps: Gaps) {
  const options = treeOptionsOf(server.opts)
  try {
    const git = readGitSettings(server.opts)
    const files = new TreeSource(options, async () => git && fetchForRun(git, silentLogger))
    for (const saltenv of await files.environments()) await files.list(saltenv)
    return { files, isWhole: true }
  } catch (error) {
    if (!(error instanceof BrineError)) throw error
    const place = placeOfOption(server.files, 'gitfs_remotes') ?? placeOfOption(server.files, 'file_roots')
    const problem = `No highstate was compiled, since the state tree cannot be read: ${error.message}`
    const advice = 'Mend that, and check again.'
    for (const side of master === undefined ? (['minions'] as const) : (['master', 'minions'] as const))
      gaps.add(
        { side, weight: 'doubt', problem, place, advice },
        minions.map(({ id }) => id),
      )
    const readable = { ...options, file_roots: existingRoots(options.file_roots) }
    return { files: new TreeSource(readable, async () => undefined), isWhole: false }
  }
}
