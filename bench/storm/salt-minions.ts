import { readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { Fleet, Master } from '../../scripts/fleet/fleet.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { SaltHost } from '../../scripts/fleet/salt.ts'
import { versionIn } from '../compare/systems.ts'
import { check, endingWith, note, servingSalt } from '../measure/benchmark.ts'
import { tally } from '../measure/statistics.ts'
import { rehearse, samplesFrom } from '../simulated/rehearsal.ts'
import { newSaltKey, numberedIds, Swarm } from '../simulated/swarm.ts'
import { IDLE_MINION, pingAll, storm, timed, whilePinging } from './phases.ts'

/** What Salt 3008's minion asks of the file server in a highstate of this tree, for a run that has none to count. */
const USUAL_FILE_REQUESTS = 276

/** What the simulated minions copy from the real one. */
interface Model {
  readonly grains: Uint8Array
  readonly report: Uint8Array
  readonly fileRequests: number
  readonly masterKey?: string
}

/** They all start in the same moment, and then all run a highstate. The real minion is a stock one if `venv` has Salt. */
export async function stormOfSaltMinions(fleet: Fleet, count: number, venv: string | undefined): Promise<void> {
  const { master } = fleet
  const retPort = await freePortPair()
  await master.configure(servingSalt(retPort)).start()
  if (!venv) {
    note('A stock minion is not measured, and a Brine minion takes its place: give --salt or BENCH_SALT')
    const { minion, ...samples } = await rehearse(fleet, IDLE_MINION)
    await minion.start()
    return run(master, retPort, count, { ...samples, fileRequests: USUAL_FILE_REQUESTS })
  }
  note(`the real minion is Salt ${await versionIn(venv, 'salt')}`)
  const settings = { grains: { sandbox: join(fleet.folder, 'sandbox') }, mine_enabled: false }
  const stock = SaltHost.minion(resolve(venv), join(fleet.folder, 'stock'), IDLE_MINION, retPort, settings)
  await endingWith(
    () => stock.stop(),
    async () => run(master, retPort, count, await rehearseStock(master, stock)),
  )
}

async function rehearseStock(master: Master, stock: SaltHost): Promise<Model> {
  const daemon = stock.start()
  await daemon.logs(/Minion is ready to receive requests/)
  await master.sees(IDLE_MINION)
  const served = async () => (await master.client.ask('health', {})).lanes['salt-file']?.served ?? 0
  const before = await served()
  const samples = await samplesFrom(master, IDLE_MINION, () => daemon.stderr)
  const fileRequests = (await served()) - before
  note(`its highstate made ${fileRequests} requests of the file server`)
  return { ...samples, fileRequests, masterKey: readFileSync(join(stock.pkiDir, 'minion_master.pub'), 'utf8') }
}

async function run(master: Master, retPort: number, count: number, { grains, report, ...rest }: Model): Promise<void> {
  const salt = { retPort, privateKey: newSaltKey(), ...rest }
  const swarm = new Swarm({ ids: numberedIds('sim', count), grains, report, salt })
  try {
    await swarm.launch().loaded()
    await whilePinging(master.client, () =>
      timed(master, swarm, `${count} new minions started`, () =>
        swarm.experiences().then(() => swarm.signedIn(master)),
      ),
    )
    const problems = (await swarm.experiences()).flatMap((experience) => experience.problems)
    check(problems.length === 0, 'no timeout as they start', tally(problems))
    await storm(master, swarm, report)
    await pingAll(master, swarm)
  } finally {
    await swarm.kill()
  }
}
