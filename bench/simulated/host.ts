// The process that simulated minions live in. Its first message is their plan; each later one asks for their experiences.

import { once } from 'node:events'
import { constants, setPriority } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { context } from 'zeromq'
import { minionConfig } from '../../minion/config/minion-config.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { fromPlain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { toPayload } from '../../shared/protocol/payload.ts'
import { memoryDisk, realDisk } from './disks.ts'
import { SimulatedMinion } from './minion.ts'
import { grainsOf, type Plan } from './plan.ts'

/** A minion holds six, and a closed one counts until ZeroMQ has disposed of it. */
const SOCKETS_PER_MINION = 16
/** Real minions do not share one thread, on which a thousand first handshakes at once would miss their own deadlines. */
const MAX_ARRIVING = 50
const ARRIVAL_CHECK_MS = 10

// ZeroMQ takes long over closing thousands of sockets, and there is nothing to save.
process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'))

// Real minions take none of their master's CPU. Threads that start later inherit this.
setPriority(constants.priority.PRIORITY_BELOW_NORMAL)

const [plan] = (await once(process, 'message')) as [Plan]
context.maxSockets += SOCKETS_PER_MINION * plan.ids.length

const { options } = minionConfig(fromPlain(plan.settings) as Dict)
const commonGrains = plan.grains && decodeDict(plan.grains)
const report = plan.report ?? toPayload(new Dict())
const minions: SimulatedMinion[] = []
process.on('message', () => process.send?.(minions.map(({ experience }) => experience)))
process.send?.('listening')

for (const [index, id] of plan.ids.entries()) {
  const disk = plan.folder === undefined ? memoryDisk() : await realDisk(join(plan.folder, id))
  const grains = encodeValue(grainsOf(id, index, commonGrains, plan.roles))
  minions.push(new SimulatedMinion({ ...disk, id, options, grains, report }))
  while (minions.filter(isArriving).length >= MAX_ARRIVING) await sleep(ARRIVAL_CHECK_MS)
}

function isArriving({ experience }: SimulatedMinion): boolean {
  return experience.signIns.length + experience.problems.length === 0
}
