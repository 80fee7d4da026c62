// One story, told on two machines without Node: each test begins where the one before it ended.
import { randomBytes } from 'node:crypto'
import { chmodSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest'
import { until } from '../../../scripts/fleet/processes.ts'
import { IMAGE_BUILD_LIMIT_MS, System } from '../system/system.ts'
import { buildPackages } from './build.ts'
import { blocksOf, blockWith, shownAs } from './pages.ts'

const STEP = { timeout: 600_000 }
const ANYWHERE = '/opt/brine* /{etc,var/lib,var/cache}/brine /usr/{,local/}bin/brine* /etc/systemd/system/{,*/}brine*'
const built = mkdtempSync(join(tmpdir(), 'brine-packages-'))
const master = new System()
const minion = new System()

beforeAll(async () => {
  chmodSync(built, 0o755)
  await Promise.all([
    buildPackages('--out', built, '--format', 'deb'),
    buildPackages('--out', `${built}/next`, '--role', 'minion', '--format', 'deb', 'tar', '--revision', '2'),
    master.bootWithoutNode([built]),
    minion.bootWithoutNode([built]),
  ])
  await master.connect(minion, '192.0.2.1/24', '192.0.2.2/24')
  await master.sh(`cp ${built}/brine-master_*.deb /tmp`)
  await minion.sh(`cp ${built}/brine-minion_*.deb /tmp`)
}, IMAGE_BUILD_LIMIT_MS)

afterAll(async () => {
  await Promise.all([master.shutDown(), minion.shutDown()])
  rmSync(built, { recursive: true })
})

beforeEach(({ onTestFailed }) => {
  onTestFailed(async () => {
    for (const system of [master, minion]) console.log(await system.sh('journalctl -n 30 -u "brine-*" || true'))
  })
})

const fromMaster = async (command: string) => JSON.parse(await master.sh(`${command} --out=json`))
const ping = (id: string) => master.sh(`brine -t 60 ${id} test.ping --out=txt`)
const pidOf = (system: System, unit: string) => system.sh(`systemctl show --value -p MainPID ${unit}`)
const present = async (system: System, paths: string) => (await system.run(['bash', '-c', `ls -d ${paths}`])).stdout

test("the tutorial's commands give a master, a minion and a web server, and print what it shows", STEP, async () => {
  for (const system of [master, minion]) expect(await system.sh('command -v node nodejs npm || true')).toBe('')
  // The first block builds the packages.
  const [, ...blocks] = blocksOf('tutorial.md')
  let printed = ''
  let joinCommand = ''
  for (const { language, text } of blocks) {
    if (language === 'text') {
      expect(printed).toMatch(shownAs(text))
      continue
    }
    const [, place, script = ''] = /^# on the (master|minion)\n(.*)$/s.exec(text) ?? []
    expect(place, text).toBeDefined()
    const isPasted = script.includes('| brine-minion --join')
    if (isPasted) expect(joinCommand).toMatch(shownAs(script.replace(/1f0c93ab.7d41|5f:1c:/g, '')))
    // Variables last from block to block, as in a terminal.
    const session = `touch ~/variables; . ~/variables; set -a\n${isPasted ? joinCommand : script}\nexport -p >~/variables`
    printed = await (place === 'master' ? master : minion).sh(session)
    joinCommand = /^echo .* --join .*$/m.exec(printed)?.[0] ?? joinCommand
  }
  expect(await minion.sh('systemctl is-enabled nginx brine-minion')).toBe('enabled\nenabled')
  expect(await master.sh('curl -sS http://192.0.2.2/')).toBe('Goodbye from web1')

  const secret = /\.(\w+) /.exec(joinCommand)?.[1]
  for (const system of [master, minion])
    expect(await system.sh(`journalctl; grep -rs ${secret} /etc/brine /var/{lib,log} || true`)).not.toContain(secret)
})

test('the packages are intact and private, and the minion has no part of the master', STEP, async () => {
  expect(await master.sh('dpkg --verify brine-master | grep -v /usr/share/doc || true')).toBe('')
  const others = 'find /etc/brine/{master,minion,pki}* /var/lib/brine/* /run/brine/*/* -maxdepth 0 -perm /o=rwx'
  for (const system of [master, minion]) expect((await system.run(['bash', '-c', others])).stdout).toBe('')
  const stranger = await master.run(['runuser', '-u', 'nobody', '--', 'brine-key'])
  expect(stranger).toMatchObject({ status: 77, stderr: expect.stringContaining('Run this as root') })
  expect(await minion.sh('find /opt/brine-minion ! -type l -perm /go=w -o ! -user root')).toBe('')
  expect(await minion.sh('ls /opt/brine-minion/current/node_modules')).toBe('cmake-ts\nundici\nzeromq')
  expect(await minion.sh('ls /opt/brine-minion/current/dist/code')).toMatch(/^(brine-(minion|call)\b.*\n?)+$/)
})

test('a minion upgrades itself through a state, which goes on and reports once', STEP, async () => {
  const before = { pid: await pidOf(minion, 'brine-minion'), key: await minion.sh('brine-call --local key.finger') }
  const oldRelease = await minion.sh('readlink -f /opt/brine-minion/current')
  // Python and a link of the job's own are both loaded late, here after dpkg has replaced the package's files.
  const afterwards = `
late: {module.run: [{late.where: []}]}
/etc/after-upgrade: {file.managed: [{source: salt://brine/upgrade.sls}]}
`
  await master.write('/srv/salt/brine/upgrade.sls', blockWith('installing.md', 'upgrade.sls') + afterwards)
  await master.write('/srv/salt/_modules/late.py', 'import sys\ndef where():\n    return sys.argv[0]\n')
  await master.sh(`cp ${built}/next/*.deb /srv/salt/brine/brine-minion.deb; brine web1 saltutil.sync_modules`)

  const { web1 } = await fromMaster(blockWith('installing.md', 'state.apply brine.upgrade').trim())
  const [upgrade, late, file] = Object.values(web1)
  expect(upgrade).toMatchObject({ result: true, changes: { 'brine-minion': { new: expect.stringMatching(/-2$/) } } })
  expect(late).toMatchObject({ result: true, changes: { 'late.where': `${oldRelease}/dist/python/main.py` } })
  expect(file).toMatchObject({ result: true })
  expect(await minion.read('/etc/after-upgrade')).toContain('pkg.installed')

  const pid = await pidOf(minion, 'brine-minion')
  expect(pid).not.toBe(before.pid)
  expect(await minion.sh(`readlink /proc/${pid}/exe`)).not.toContain(oldRelease)
  expect(await minion.sh('dpkg --audit; brine-call --local key.finger')).toBe(before.key)
  await until('no process but the daemon', async () => (await minion.sh('pgrep -f ^/opt/brine-minion/')) === pid)
  const jobs = Object.entries(await fromMaster('brine-run jobs.list_jobs'))
  const upgrades = jobs.filter(([, job]) => JSON.stringify(job).includes('brine.upgrade'))
  expect(upgrades).toHaveLength(1)
  expect(await fromMaster(`brine-run jobs.lookup_jid ${upgrades[0]?.[0]}`)).toEqual({ web1 })
})

test(
  'an upgrade of the master keeps its keys, history and settings, and a report spooled meanwhile',
  STEP,
  async () => {
    const known = 'brine-key -F; cat /etc/brine/master; brine-run jobs.list_jobs search_function=state.apply'
    await master.sh('echo "log_level: info" >>/etc/brine/master')
    const before = await master.sh(known)
    const wait = 'touch /tmp/begun; until [ -e /tmp/go ]; do sleep 0.1; done; echo spooled'
    const { jid } = await fromMaster(`brine --async web1 cmd.run '${wait}'`)
    await until('the job to begin', () => present(minion, '/tmp/begun'))
    await master.sh('systemctl stop brine-master')
    await minion.sh('touch /tmp/go; dpkg -i /tmp/brine-minion_*.deb')
    await master.sh('dpkg -i /tmp/brine-master_*.deb')

    expect(await master.sh(known)).toBe(before)
    expect(await fromMaster(`brine-run jobs.attach ${jid}`)).toEqual({ web1: 'spooled' })
    expect(await master.sh('ls /opt/brine-master/releases | wc -l')).toBe('1')
    expect(await master.sh('journalctl -u brine-master -p info..info -o cat')).toMatch(/^\[INFO\] listening on/m)
  },
)

test('systemd restarts a minion that dies, and stops both daemons cleanly', STEP, async () => {
  await minion.sh(`kill -9 ${await pidOf(minion, 'brine-minion')}`)
  expect(await ping('web1')).toBe('web1: True')
  for (const [system, unit] of [[master, 'brine-master'] as const, [minion, 'brine-minion'] as const]) {
    const ending = await system.sh(`systemctl stop ${unit}; systemctl show -p Result -p ExecMainStatus ${unit}`)
    expect(ending).toBe('Result=success\nExecMainStatus=0')
    await system.sh(`systemctl start ${unit}`)
  }
})

test('the master can run as another user, who can use the commands as root can', STEP, async () => {
  await master.sh(`useradd --system brine\n${blockWith('installing.md', 'User=brine')}`)
  expect(await master.sh(`ps -o user= ${await pidOf(master, 'brine-master')}`)).toBe('brine')
  // With no master running, root opens the store itself.
  await master.sh('systemctl stop brine-master; brine-key --join; systemctl start brine-master')
  await minion.sh('systemctl restart brine-minion')
  expect(await master.sh('runuser -u brine -- brine -t 60 web1 pillar.get greeting --out=txt')).toBe('web1: Goodbye')
  await master.sh('rm -r /etc/brine/master.d/user.conf /etc/systemd/system/brine-master.service.d')
})

test('removing the minion keeps its key and configuration, and purging leaves nothing', STEP, async () => {
  await minion.sh('brine-minion --salt-aliases add; salt-call --local test.ping; dpkg --remove brine-minion')
  expect(await present(minion, '/opt/brine* /usr/bin/{brine,salt}*')).toBe('')
  expect((await minion.run(['pgrep', 'brine'])).stdout).toBe('')
  await minion.sh('dpkg -i /tmp/brine-minion_*.deb')
  expect(await ping('web1')).toBe('web1: True')
  await minion.sh('dpkg --purge brine-minion')
  expect(await present(minion, ANYWHERE)).toBe('')
})

test("the master's package runs a cluster and the console, and a minion from the tarball joins it", STEP, async () => {
  const cluster = `redis_url: redis://127.0.0.1:7000\ncluster_secret: ${randomBytes(32).toString('hex')}\napi_port: 8000\n`
  await master.write('/etc/brine/master.d/cluster.conf', cluster)
  await master.sh(`
    apt-get install -y redis-server
    systemd-run redis-server --bind 127.0.0.1 --port 7000 --appendonly yes --dir /tmp
    until redis-cli -p 7000 ping; do sleep 0.1; done
    systemctl daemon-reload; systemctl stop brine-master; rm -r /var/lib/brine/master
    systemctl enable --now brine-master brine-worker
    tar -xzf ${built}/next/*.tar.gz -C /tmp; /tmp/brine-minion-*/install; rm -r /tmp/brine-minion-*
    brine-key --join web2 | sh`)
  expect(await master.sh('brine -t 60 web2 pillar.get greeting --out=txt')).toBe('web2: Goodbye')
  expect(await master.sh('systemctl is-active brine-worker')).toBe('active')
  const page = 'curl -fsSL --retry 30 --retry-connrefused --retry-delay 1 http://127.0.0.1:8000/console/'
  expect(await master.sh(page)).toContain('console.js')
})

test('purging the master leaves the trees, and what belongs to others', STEP, async () => {
  await master.sh(
    'dpkg --purge brine-master; systemctl is-active brine-minion; /opt/brine-minion/current/install --remove',
  )
  expect(await present(master, `${ANYWHERE} /{etc,var/lib}/brine/* /srv/salt`)).toMatchInlineSnapshot(`
    "/etc/brine
    /etc/brine/master.d
    /etc/brine/minion
    /etc/brine/minion.d
    /etc/brine/pki
    /srv/salt
    /var/lib/brine
    /var/lib/brine/minion
    "
  `)
})
