import { join } from 'node:path'
import { loadMasterConfig } from '../../master/core/config.ts'
import { openStore } from '../../master/daemon/backends.ts'
import type { Fleet } from '../../scripts/fleet/fleet.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import { KeyPair } from '../../shared/system/crypto/keys.ts'
import { outcomesOf, pingMs, runJob } from '../measure/jobs.ts'
import { pssMegabytesOf } from '../measure/process-tree.ts'
import { millisecondsOf, repeat } from '../measure/statistics.ts'
import { numberedIds } from '../simulated/swarm.ts'
import { atEachSize, medianOf, pidOf, writeFile } from './real-minions.ts'
import { type Finding, findingOf, type Study } from './series.ts'

const MINIONS = 100
/** Each of these questions takes about a millisecond, so many make a steady median. */
const RUNS = 51
const JOBS_PER_BATCH = 20

/** The same hundred minions, with a longer past. Nothing that is asked here is about more of it. */
export async function growHistory({ folder, sizes }: Study): Promise<Finding> {
  const counts = sizes(100, 1000).map((jobs) => jobs * MINIONS)
  const readings = await atEachSize(folder, counts, ['web1'], async (count, fleet, minions) => {
    const { master } = fleet
    writeFile(join(fleet.states, 'site.sls'), 'site: test.succeed_with_changes\n')
    const [sample] = await runJob(master.client, { minions: ['web1'], fun: 'state.apply', args: ['site'] })
    if (sample?.status !== 'succeeded' || sample.payload === null) throw new Error('the sample highstate failed')
    for (const machine of [...minions, master]) await machine.stop()
    const [oldest = ''] = await fillHistory(fleet, count / MINIONS, sample.payload)

    const start = await millisecondsOf(() => master.start())
    for (const minion of minions) await minion.start()
    await master.sees('web1')
    const { client } = master
    const timeOf = (question: () => Promise<unknown>) => medianOf(() => millisecondsOf(question), RUNS)
    return {
      start,
      ping: await medianOf(() => pingMs(client, 'web1', 1), RUNS),
      lookUp: await timeOf(() => outcomesOf(client, oldest)),
      list: await timeOf(() => client.ask('jobs', { limit: 20 })),
      drift: await timeOf(() => client.ask('latestHighstates', {})),
      memory: pssMegabytesOf(pidOf(master)),
    }
  })
  return findingOf('reports in the history', counts, readings, {
    start: ["Master's start", 'ms', 'flat'],
    ping: ['Ping of one minion', 'ms', 'flat'],
    lookUp: ["Reading the oldest job's reports", 'ms', 'flat'],
    list: ['Listing the latest 20 jobs', 'ms', 'flat'],
    drift: ["Finding each minion's latest highstate", 'ms', 'flat'],
    memory: ["Master's memory (PSS)", 'MB', 'flat'],
  })
}

/** Writes finished highstates straight into the store of a stopped master, and gives their ids. */
async function fillHistory({ master }: Fleet, jobs: number, payload: Uint8Array): Promise<string[]> {
  const store = await openStore(loadMasterConfig(master.folder))
  const ids = numberedIds('old', MINIONS)
  const args = encodeArguments({ positional: [], named: new Dict() })
  const addHighstate = async (): Promise<string> => {
    const now = Date.now()
    const job = { fun: 'state.apply', args, target: 'old*', targetType: 'glob', user: 'root', lenient: false }
    const { jid } = await store.addJob({ ...job, createdAt: now, expiresAt: now }, ids)
    const report = {
      jid,
      call: { fun: job.fun, args },
      origin: 'master',
      status: 'succeeded',
      retcode: 0,
      payload,
    } as const
    await Promise.all(ids.map((id) => store.addReport(id, report, now)))
    return jid
  }
  try {
    await Promise.all(ids.map((id) => store.offerKey(id, new KeyPair().publicKey, 'accepted')))
    const batches = await repeat(Math.ceil(jobs / JOBS_PER_BATCH), (batch) =>
      Promise.all(Array.from({ length: Math.min(JOBS_PER_BATCH, jobs - batch * JOBS_PER_BATCH) }, addHighstate)),
    )
    return batches.flat()
  } finally {
    await store.close()
  }
}
