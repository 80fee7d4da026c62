// `npm run demo`: a master and three minions on loopback, in a scratch folder. With --keep they are left running,
// and --example names the folder of examples/ that they are given.
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { isSystemError, messageOf } from '../shared/errors/brine-error.ts'
import { entryPoint } from '../shared/process/entry-point.ts'
import { toPlain } from '../shared/values/convert.ts'
import { loadYaml } from '../shared/yaml/load.ts'
import { Fleet, type Settings } from './fleet/fleet.ts'
import { type Command, until } from './fleet/processes.ts'

const EXAMPLES = fileURLToPath(new URL('../examples', import.meta.url))
const ROLES = { web1: 'web', web2: 'web', db1: 'db' }

/** Shows a command as a user would type it, and then what it printed. */
async function show(fleet: Fleet, comment: string, name: string, ...args: string[]): Promise<void> {
  console.log(`\n# ${comment}\n$ ${name} ${args.map((word) => (/[* ]/.test(word) ? `'${word}'` : word)).join(' ')}`)
  const colour = process.stdout.isTTY && !process.env.NO_COLOR ? ['--force-color'] : []
  process.stdout.write(await outputOf(fleet.master.command(name, [...args, ...colour])))
}

async function outputOf(command: Command): Promise<string> {
  const { status, stdout, stderr } = await command.ended()
  if (status !== 0) throw new Error(stdout + stderr)
  return stdout
}

/** The daemons go to the background, so that they can outlive this script. */
async function startDaemons(fleet: Fleet, pidFiles: string[]): Promise<void> {
  const minions = Object.entries(ROLES).map(([id, role]) =>
    fleet.addMinion(id, { grains: { role, prefix: join(fleet.folder, 'hosts', id) } }),
  )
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

/** An example's trees, and what its master.conf adds to the master's configuration. */
function install(example: string, fleet: Fleet): void {
  cpSync(join(EXAMPLES, example), fleet.folder, { recursive: true })
  const file = join(fleet.folder, 'master.conf')
  if (existsSync(file)) fleet.master.configure(toPlain(loadYaml(readFileSync(file, 'utf8'), file)) as Settings)
}

async function tour(fleet: Fleet, example: string): Promise<void> {
  await show(fleet, 'Three minions have offered their keys.', 'brine-key', '--list', 'pending')
  await show(fleet, 'Accept them.', 'brine-key', '--accept-all', '--yes')
  await fleet.master.sees(...Object.keys(ROLES))
  await show(fleet, 'They answer.', 'brine', '*', 'test.ping')
  if (example === 'rolling-deploy') {
    await show(fleet, 'The web servers put their addresses in the mine.', 'brine', 'web*', 'mine.update')
    const deploy = ['state.orchestrate', 'orch.deploy', 'pillar={version: 1.0.0}']
    return show(fleet, 'Deploy to one after the other.', 'brine-run', ...deploy, '--state-output=terse')
  }
  await show(fleet, 'Apply the example tree.', 'brine', '*', 'state.apply', '--state-output=terse')
  await show(fleet, 'A second run changes nothing.', 'brine', '*', 'state.apply', '--state-output=terse')
}

function printNextSteps(fleet: Fleet, pidFiles: readonly string[]): void {
  const stop = join(fleet.folder, 'stop')
  const waitForExit = pidFiles.map((file) => `[ -e '${file}' ]`).join(' || ')
  const script = `kill $(cat ${pidFiles.map((file) => `'${file}'`).join(' ')})\nfor i in $(seq 50); do ${waitForExit} || break; sleep 0.1; done\nrm -rf '${fleet.folder}'\n`
  writeFileSync(stop, script)
  const run = (name: string): string => `${join(dirname(entryPoint('brine')), name)}.js -c ${fleet.master.folder}`
  console.log(`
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
  const interrupted = new Promise<never>((_resolve, reject) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => reject(new Error('interrupted')))
  })
  let kept = false
  try {
    install(example, fleet)
    await Promise.race([startDaemons(fleet, pidFiles).then(() => tour(fleet, example)), interrupted])
    kept = keep === true
    if (kept) printNextSteps(fleet, pidFiles)
  } finally {
    if (!kept) {
      await stopDaemons(pidFiles)
      rmSync(fleet.folder, { recursive: true, force: true })
    }
  }
  if (!kept) console.log('\nThe fleet is stopped and its files are gone. To keep it running: npm run demo -- --keep')
}

await main().catch((error: unknown) => {
  console.error(`demo: ${messageOf(error)}`)
  process.exit(1)
})
