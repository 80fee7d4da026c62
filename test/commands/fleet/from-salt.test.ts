import { lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { Command } from '../../../scripts/fleet/processes.ts'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import { startFleet, until } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

const COMMANDS = ['brine', 'brine-key', 'brine-run', 'brine-cp', 'brine-call']

/** A folder of commands, as npm installs them. */
function installed() {
  const bin = scratch()
  for (const name of COMMANDS) symlinkSync(entryPoint(name), join(bin, name))
  return bin
}

function aliases(daemon: string, action: string, ...path: string[]) {
  return new Command(daemon, ['--salt-aliases', action], { env: { PATH: path.join(':') } }).ended()
}

const saltNames = (bin: string) => readdirSync(bin).filter((name) => name.startsWith('salt'))

test('aliases come and go, and never replace, hide or remove a command of Salt', async () => {
  const bin = installed()
  const salt = scratch({ 'salt-run': 'real' })
  const refused = await aliases('brine-master', 'add', bin, salt)
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining(`${salt}/salt-run is not Brine's`) })
  expect(saltNames(bin)).toEqual([])

  for (const daemon of ['brine-master', 'brine-minion', 'brine-minion'])
    expect((await aliases(daemon, 'add', bin)).status).toBe(0)
  expect(saltNames(bin)).toEqual(['salt', 'salt-call', 'salt-cp', 'salt-key', 'salt-run'])

  await aliases('brine-master', 'remove', bin, salt)
  expect(saltNames(bin)).toEqual(['salt-call'])
  expect(lstatSync(join(salt, 'salt-run')).isFile()).toBe(true)
})

test("each call that Foreman's proxy makes works through the aliases", async () => {
  const target = join(scratch(), 'made')
  const autosign = join(scratch({ autosign: '' }), 'autosign')
  const { fleet, master, minion } = await startFleet({
    master: { auto_accept: false, root_dir: dirname(autosign), autosign_file: autosign },
    states: { 'top.sls': 'base: {"*": [a]}', 'a.sls': `${target}: {file.managed: [{contents: highstate}]}` },
  })
  const bin = installed()
  await aliases('brine-master', 'add', bin)
  async function run(name: string, ...args: string[]) {
    const env = { BRINE_CONFIG_DIR: master.folder }
    const { status, stdout, stderr } = await runProgram([process.execPath, join(bin, name), ...args], { env })
    expect(status, `${stdout}${stderr}`).toBe(0)
    return stdout.toString()
  }
  const keys = async () => JSON.parse(await run('salt-key', '--finger-all', '--output=json'))
  const fingerprinted = { 'other.example.com': expect.stringMatching(/^([0-9a-f]{2}:){31}[0-9a-f]{2}$/) }

  await minion('other.example.com').call('test.ping')
  expect((await keys()).minions_pre).toEqual(fingerprinted)
  await run('salt-key', '--include-accepted', '--yes', '-r', 'other.example.com')
  expect((await keys()).minions_rejected).toEqual(fingerprinted)
  await run('salt-key', '--include-rejected', '--yes', '-a', 'other.example.com')
  expect((await keys()).minions).toEqual(fingerprinted)
  await run('salt-key', '--yes', '-d', 'other.example.com')
  expect(Object.keys(await keys())).toEqual(['local'])

  const host = 'web1.example.com'
  writeFileSync(autosign, `${host}\n`)
  await minion(host).start()
  await master.sees(host)
  const [, jid = ''] = /job ID: (\d{20})$/m.exec(await run('salt', '--async', host, 'state.highstate')) ?? []
  await until('the highstate', async () => (await run('salt-run', 'jobs.list_job', jid)).includes('succeeded'))
  expect(readFileSync(target, 'utf8')).toBe('highstate\n')

  const saltfile = join(fleet.folder, 'Saltfile')
  writeFileSync(saltfile, 'salt:\n  log_file: salt.log\n  log_level_logfile: debug\n  state_output: terse\n')
  const script = `${target}:\n  file.managed:\n    - contents: {{ grains.id }}\n`
  const shown = await run('salt', '--show-jid', `--saltfile=${saltfile}`, host, 'state.template_str', script)
  expect(shown).toMatch(/^jid: \d{20}\n.*Function: file.managed - Result: Changed/s)
  expect(readFileSync(target, 'utf8')).toBe(`${host}\n`)
})

test.each(['master', 'worker', 'minion'])(
  'brine-%s does not start as anyone but `user`, and says which file to change, or what to add to its unit',
  async (daemon) => {
    const role = daemon === 'minion' ? 'minion' : 'master'
    const folder = scratch({ [role]: `id: a\nroot_dir: ${scratch()}`, [`${role}.d/user.conf`]: 'user: salt' })
    const { status, stderr } = await new Command(`brine-${daemon}`, ['-c', folder]).ended()
    expect(status).toBe(1)
    expect(stderr).toContain(`${folder}/${role}.d/user.conf: option 'user' is 'salt'`)
    expect(stderr).toContain(`'systemctl edit brine-${daemon}' and add:\n  [Service]\n  User=salt\n`)
  },
)

test('daemons that are started as `user` take the option, and a path in a flag is not moved by root_dir', async () => {
  const { username: user } = userInfo()
  const { master, minion } = await startFleet({ master: { user } })
  const cwd = scratch()
  const flags = ['-l', 'info', '--pid-file', 'pid', '--log-file', join(cwd, 'log')]
  const daemon = minion('web1').configure({ user }).command('brine-minion', flags, { cwd })
  await master.sees('web1')
  await until('the pid file', () => readdirSync(cwd).includes('pid') && readFileSync(join(cwd, 'pid'), 'utf8'))
  expect(readFileSync(join(cwd, 'pid'), 'utf8')).toBe(`${daemon.child.pid}\n`)
  expect(readFileSync(join(cwd, 'log'), 'utf8')).toContain('signed in')
})

test.runIf(process.geteuid?.() === 0)('brine-call does not run as root what `user` confines', async () => {
  const folder = scratch({ minion: `id: a\nroot_dir: ${scratch()}\nuser: salt` })
  const { status, stdout, stderr } = await new Command('brine-call', ['-c', folder, '--local', 'test.ping']).ended()
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' })
  expect(stderr).toMatch(/option 'user' is 'salt'.*sudo -u/s)
})
