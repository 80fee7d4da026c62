// `npm run demo`: a master and three minions on loopback, in a scratch folder. With --keep they are left running,
// with the web console, and --example names the folder of examples/ that they are given.
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { parseArgs } from 'node:util'
import { isSystemError, messageOf } from '../shared/base/errors/brine-error.ts'
import { entryPoint } from '../shared/system/process/entry-point.ts'
import { ALL_PERMISSIONS, addUser, configureConsole, consoleIsReady } from './fleet/console-access.ts'
import { addExampleMinions, installExample, interruption, outputOf, ROLES, show } from './fleet/demonstration.ts'
import { Fleet } from './fleet/fleet.ts'
import { until } from './fleet/processes.ts'

const CONSOLE_USER = 'demo'

/** The daemons go to the background, so that they can outlive this script. */
async function startDaemons(fleet: Fleet, pidFiles: string[]): Promise<void> {
  const minions = addExampleMinions(fleet)
  for (const machine of [fleet.master, ...minions]) {
    pidFiles.push(join(machine.folder, 'pid'))
    machine.configure({ pidfile: '/pid', log_file: '/log' })
    await outputOf(machine.command(machine === fleet.master ? 'brine-master' : 'brine-minion', ['--daemon']))
  }
  await until(
    'the minions to offer their keys',
    async () => (await fleet.master.client.ask('keys', {})).keys.length === minions.length,
  )
}

async function stopDaemons(pidFiles: readonly string[]): Promise<void> {
  for (const file of pidFiles.toReversed().filter(existsSync)) {
    try {
      process.kill(Number(readFileSync(file, 'utf8')))
      await until('a daemon to stop', () => !existsSync(file))
    } catch (error) {
      if (!isSystemError(error, 'ESRCH', 'ENOENT')) throw error
    }
  }
}

async function tour(fleet: Fleet, example: string): Promise<void> {
  await show(fleet.master, 'Three minions have offered their keys.', 'brine-key', '--list', 'pending')
  await show(fleet.master, 'Accept them.', 'brine-key', '--accept-all', '--yes')
  await fleet.master.sees(...Object.keys(ROLES))
  await show(fleet.master, 'They answer.', 'brine', '*', 'test.ping')
  if (example === 'rolling-deploy') {
    await show(fleet.master, 'The web servers put their addresses in the mine.', 'brine', 'web*', 'mine.update')
    const deploy = ['state.orchestrate', 'orch.deploy', 'pillar={version: 1.0.0}']
    return show(fleet.master, 'Deploy to one after the other.', 'brine-run', ...deploy, '--state-output=terse')
  }
  await show(fleet.master, 'Apply the example tree.', 'brine', '*', 'state.apply', '--state-output=terse')
  await show(fleet.master, 'A second run changes nothing.', 'brine', '*', 'state.apply', '--state-output=terse')
  const change = join(fleet.folder, 'change')
  cpSync(fleet.states, join(change, 'states'), { recursive: true })
  cpSync(fleet.pillar, join(change, 'pillar'), { recursive: true })
  const sites = join(change, 'pillar', 'web.sls')
  writeFileSync(sites, readFileSync(sites, 'utf8').replace('workers: 2', 'workers: 8'))
  const plan = ['state.plan', `from=${fleet.folder}`, `to=${change}`]
  await show(fleet.master, 'A copy of the tree gives the blog more workers. What would that do?', 'brine-run', ...plan)
}

async function printNextSteps(fleet: Fleet, pidFiles: readonly string[], address: string): Promise<void> {
  await consoleIsReady(address)
  const password = await addUser(fleet.master, CONSOLE_USER)
  const stop = join(fleet.folder, 'stop')
  const waitForExit = pidFiles.map((file) => `[ -e '${file}' ]`).join(' || ')
  const script = `kill $(cat ${pidFiles.map((file) => `'${file}'`).join(' ')})\nfor i in $(seq 50); do ${waitForExit} || break; sleep 0.1; done\nrm -rf '${fleet.folder}'\n`
  writeFileSync(stop, script)
  const run = (name: string): string => `${join(dirname(entryPoint('brine')), name)}.js -c ${fleet.master.folder}`
  console.log(`
The console is at ${address}
Sign in as ${CONSOLE_USER}, with this password, which was made for this run alone: ${password}

The fleet is still running. Its tree is in ${fleet.states} and ${fleet.pillar}; edit them, and try:

  ${run('brine')} '*' state.apply test=True
  ${run('brine')} -G role:web pillar.items
  ${run('brine')} db1 cmd.run uptime
  ${run('brine-run')} jobs.list_jobs
  ${run('brine-run')} doctor

To stop it and remove its files:

  sh ${stop}`)
}

async function main(): Promise<void> {
  const options = { keep: { type: 'boolean' }, example: { type: 'string', default: 'quickstart' } } as const
  const { keep, example } = parseArgs({ options }).values
  const fleet = await Fleet.create(mkdtempSync(join(tmpdir(), 'brine-demo-')))
  const pidFiles: string[] = []
  const interrupted = interruption()
  let kept = false
  try {
    installExample(example, fleet)
    const address = keep && (await configureConsole(fleet.master, { [CONSOLE_USER]: ALL_PERMISSIONS }))
    await Promise.race([startDaemons(fleet, pidFiles).then(() => tour(fleet, example)), interrupted])
    if (address) await Promise.race([printNextSteps(fleet, pidFiles, address), interrupted])
    kept = keep === true
  } finally {
    if (!kept) {
      await stopDaemons(pidFiles)
      rmSync(fleet.folder, { recursive: true, force: true })
    }
  }
  if (!kept)
    console.log('\nThe fleet is stopped and its files are gone. To keep it, with its console: npm run demo -- --keep')
}

await main().catch((error: unknown) => {
  console.error(`demo: ${messageOf(error)}`)
  process.exit(1)
})
