// Runs the runners that minions call under `peer_run`. The master has already decided that they may.

import { runForMinion } from '../../automation/runners/for-minion.ts'
import type { FromPeerRunners, ToPeerRunners } from '../children/peer-runners.ts'
import { serveMaster } from '../children/serve-master.ts'

serveMaster("a minion's runner", (caller) => {
  process.on('message', async ({ serial, fun, args, peer, depth }: ToPeerRunners) => {
    const outcome = await runForMinion(fun, args, { ...caller, peer, depth })
    process.send?.({ kind: 'ran', serial, ...outcome } satisfies FromPeerRunners, () => {})
  })
})
