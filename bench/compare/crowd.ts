import { BareFleet } from '../bare/bare-fleet.ts'
import { endingWith, withFleetIn } from '../measure/benchmark.ts'
import { pingMs } from '../measure/jobs.ts'
import { repeat } from '../measure/statistics.ts'
import { numberedIds, Swarm } from '../simulated/swarm.ts'
import { BARE, type Contender } from './rows.ts'
import type { Trial } from './trial.ts'

const WARM_UPS = 3
const RUNS = 7

/** Both clocks run from asking the master for the ping until every answer is on its disk and has been told to the asker. */
export async function measureCrowd(trial: Trial): Promise<void> {
  if (!trial.wants('crowd')) return
  const ids = numberedIds('sim', trial.choices.simulated)
  const measure = async (who: Contender, ping: () => Promise<number>): Promise<void> => {
    await repeat(WARM_UPS, ping)
    await trial.measure('crowd', who, RUNS, ping)
  }

  await withFleetIn(trial.folderFor('brine', 'crowd'), {}, async (fleet) => {
    const master = await fleet.master.start()
    const swarm = new Swarm({ ids, settings: { master: `127.0.0.1:${fleet.port}` } }).launch()
    try {
      await swarm.signedIn(master)
      await measure('Brine', () => pingMs(master.client, '*', ids.length))
    } finally {
      await swarm.kill()
    }
  })

  const bare = new BareFleet()
  await endingWith(
    () => bare.kill(),
    async () => {
      await bare.start(trial.folderFor('bare.sqlite'), ids)
      await measure(BARE, () => bare.pingMs())
    },
  )
}
