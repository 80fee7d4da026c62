// A minion's pillar as a runner sees it: compiled afresh in the runner's own process, so that the master's cache is untouched.

import type { PillarQuery } from '../../modules/api/agent.ts'
import type { PillarRequest } from '../../modules/pillar/compile/compile.ts'
import { readPillarSettings } from '../../modules/pillar/settings.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { TreeSource } from '../../shared/system/git/tree-source.ts'
import { openExtensions } from '../../states/extensions/open.ts'
import { fleetViewOf } from '../control/client/fleet-view.ts'
import { currentGit } from './git-snapshot.ts'
import type { ActingCaller } from './runner.ts'

export { compilePillar, compilePillarTop } from '../../modules/pillar/compile/compile.ts'

/** Gives the request for any minion's pillar, all of them from one revision of the trees. */
export async function pillarRequests(
  caller: ActingCaller,
): Promise<(id: string, grains: Dict, query: PillarQuery) => PillarRequest> {
  const { config, master, log, secrets } = caller
  const revision = await new TreeSource(readPillarSettings(config.opts), () => currentGit(caller)).revision()
  return (id, grains, query) => ({
    ...{ grains, query, revision, log, openExtensions },
    opts: config.opts.copy().set('id', id),
    // Only looking at a pillar must set nothing off.
    fleet: {
      sendEvent: async () => {},
      writeMine: async () => {},
      readMine: (asked) => master.ask('readMine', { ...asked, reader: id }),
      view: fleetViewOf(master),
    },
    noteSecret: (secret) => secrets.add([secret]),
  })
}
