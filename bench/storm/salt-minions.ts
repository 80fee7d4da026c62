import { createPublicKey } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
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
}

interface Setup {
  readonly minions: number
  /** A virtual environment. With it, the real minion is a stock one. */
  readonly salt?: string
  readonly coldStart?: boolean
}

/** They all connect in the same moment, and then all run a highstate. */
export async function stormOfSaltMinions(fleet: Fleet, { minions, salt: venv, coldStart }: Setup): Promise<void> {
  const { master } = fleet
  const ids = numberedIds('sim', minions)
  const salt = { retPort: await freePortPair(), privateKey: newSaltKey(), areRunning: !coldStart }
  master.configure(servingSalt(salt.retPort))
  const masterKey = coldStart ? undefined : await importKeys(fleet, ids, salt.privateKey)
  await master.start()
  const run = ({ grains, report, fileRequests }: Model): Promise<void> =>
    measure(master, new Swarm({ ids, grains, report, salt: { ...salt, masterKey, fileRequests } }), report)
  if (!venv) {
    note('A stock minion is not measured, and a Brine minion takes its place: give --salt or BENCH_SALT')
    const { minion, ...samples } = await rehearse(fleet, IDLE_MINION)
    await minion.start()
    return run({ ...samples, fileRequests: USUAL_FILE_REQUESTS })
  }
  note(`the real minion is Salt ${await versionIn(venv, 'salt')}`)
  const settings = { grains: { sandbox: join(fleet.folder, 'sandbox') }, mine_enabled: false }
  const stock = SaltHost.minion(resolve(venv), join(fleet.folder, 'stock'), IDLE_MINION, salt.retPort, settings)
  await endingWith(
    () => stock.stop(),
    async () => run(await rehearseStock(master, stock)),
  )
}

/** Takes over the `pki_dir` of a Salt master that has accepted them all, and gives that master's public key. */
async function importKeys({ master, folder }: Fleet, ids: readonly string[], minionKey: string): Promise<string> {
  const publicHalf = (pem: string): string => String(createPublicKey(pem).export({ type: 'spki', format: 'pem' }))
  const [pki, masterKey, accepted] = [join(folder, 'salt-pki'), newSaltKey(), publicHalf(minionKey)]
  mkdirSync(join(pki, 'minions'), { recursive: true })
  writeFileSync(join(pki, 'master.pem'), masterKey)
  writeFileSync(join(pki, 'master.pub'), publicHalf(masterKey))
  for (const id of ids) writeFileSync(join(pki, 'minions', id), accepted)
  const { status, stderr } = await master.key('--import-salt', pki, '-y')
  if (status !== 0) throw new Error(`the keys were not imported: ${stderr}`)
  return publicHalf(masterKey)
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
  return { ...samples, fileRequests }
}

async function measure(master: Master, swarm: Swarm, report: Uint8Array): Promise<void> {
  try {
    await swarm.launch().loaded()
    await whilePinging(master.client, () =>
      timed(master, swarm, `${swarm.ids.length} minions signed in`, () =>
        swarm.experiences().then(() => swarm.signedIn(master)),
      ),
    )
    const problems = (await swarm.experiences()).flatMap((experience) => experience.problems)
    check(problems.length === 0, 'no timeout as they sign in', tally(problems))
    await storm(master, swarm, report)
    await pingAll(master, swarm)
  } finally {
    await swarm.kill()
  }
}
