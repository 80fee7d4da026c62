// Follows docs/moving-from-salt.md on one machine that runs a real salt-master and salt-minion. Each test begins where
// the one before it ended.
import { chmodSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest'
import { until } from '../../../scripts/fleet/processes.ts'
import { installSalt } from '../../../scripts/fleet/salt.ts'
import { IMAGE_BUILD_LIMIT_MS, System } from '../system/system.ts'
import { buildPackages } from './build.ts'
import { blockWith } from './pages.ts'

const STEP = { timeout: 600_000 }
const PATIENCE_MS = 180_000
const MIGRATE = 'brine-run migrate.minions web1'
const built = mkdtempSync(join(tmpdir(), 'brine-packages-'))
const host = new System()

const follow = (words: string) => host.sh(blockWith('moving-from-salt.md', words))
const json = async (command: string) => JSON.parse((await host.run(['sh', '-c', `${command} --out=json`])).stdout)
const call = async (words: string) => (await json(`brine -t 120 web1 ${words}`)).web1
const succeeds = async (script: string) => (await host.run(['sh', '-c', script])).status === 0
const eventually = (script: string) => until(script, () => succeeds(script), PATIENCE_MS)

/** Which service runs the jobs for web1, and which are running or would start at boot. */
async function services() {
  const [, answering] = /(\w+)-minion\.service/.exec(await call("cmd.run 'cat /proc/self/cgroup'"))
  const those = (verb: string) =>
    `for kind in brine salt; do systemctl -q ${verb} $kind-minion && echo $kind; done | xargs`
  const [active, enabled] = (
    await host.run(['sh', '-c', `${those('is-active')}; ${those('is-enabled')}`])
  ).stdout.split('\n')
  return { answering, active, enabled }
}
const only = (kind: string) => ({ answering: kind, active: kind, enabled: kind })

const build = (role: string, format: string) => buildPackages('--out', built, '--role', role, '--format', format)

beforeAll(async () => {
  chmodSync(built, 0o755)
  const building = Promise.all([build('minion', 'deb'), build('master', 'tar')])
  const venv = await installSalt('3006')
  const python = dirname(dirname(realpathSync(join(venv, 'bin/python'))))
  await host.bootWithoutNode([built, venv, ...(python === '/usr' ? [] : [python])])
  for (const role of ['master', 'minion']) {
    const unit = `[Service]\nExecStart=${venv}/bin/salt-${role}\n[Install]\nWantedBy=multi-user.target\n`
    await host.write(`/etc/systemd/system/salt-${role}.service`, unit)
  }
  await host.write('/etc/salt/master', 'user: root\ninterface: 127.0.0.1\nret_port: 4506\nworker_threads: 1\n')
  await host.write('/etc/salt/master.d/keys.conf', 'autosign_file: /etc/salt/autosign\n')
  await host.write('/etc/salt/autosign', 'web1\n')
  await host.write('/etc/salt/minion_id', 'web1')
  await host.write('/etc/salt/grains', 'rack: 7\n')
  await host.write(
    '/etc/salt/minion',
    'master: 127.0.0.1\nacceptance_wait_time: 1\nrandom_reauth_delay: 1\nrecon_max: 1000\nenable_fqdns_grains: False\n',
  )
  await host.write('/etc/salt/minion.d/site.conf', 'grains: {role: web}\nsite.colour: green\n')
  await host.write('/srv/salt/top.sls', "base: {'*': [motd]}\n")
  await host.write(
    '/srv/salt/motd.sls',
    "/etc/motd: {file.managed: [{contents: '{{ grains.role }} {{ grains.rack }}'}]}\n",
  )
  await host.sh(
    `ln -s ${venv}/bin/salt /usr/local/bin/; mkdir /srv/pillar; systemctl enable --now salt-master salt-minion`,
  )
  await Promise.all([building, eventually('test -e /etc/salt/pki/minion/minion_master.pub')])
  await host.sh(
    `cd /root; tar -xzf ${built}/brine-master-*; brine-master-*/install; cp ${built}/brine-minion_*.deb /root`,
  )
}, IMAGE_BUILD_LIMIT_MS)

beforeEach(({ onTestFailed }) => {
  onTestFailed(async () => console.log(await host.sh("journalctl -n 80 -u 'brine-*' -u 'salt-*'")))
})

afterAll(async () => {
  await host.shutDown()
  rmSync(built, { recursive: true, force: true })
})

test('the check passes the installation, from what a real master has cached', STEP, async () => {
  await eventually('test -e /var/cache/salt/master/minions/web1/data.p')
  expect(await follow('migrate.check')).toMatch(/The master can be swapped.\n1 minion can be swapped: web1\n?$/)
})

test('a running Salt minion follows to the new master', STEP, async () => {
  const pki = () => host.sh('find /etc/salt/pki/master -type f | sort | xargs sha256sum')
  const before = await pki()
  await follow('--import-salt')
  expect(await pki()).toBe(before)
  expect(Object.values(await call('state.apply'))).toMatchObject([{ result: true }])
  expect(await host.read('/etc/motd')).toBe('web 7\n')
  expect(await follow('manage.versions')).toMatch(/Salt minion:.*web1:\s+3006/s)
  expect((await json('brine-key -f web1')).minions.web1).toBe(await call('key.finger'))
  expect((await json('brine-key -f salt-master.pub')).local['salt-master.pub']).toBe(await call('key.finger_master'))
  expect(await call('mine.send motto mine_function=test.echo text=kept')).toBe(true)
})

test('a migration that fails leaves the Salt minion in charge', STEP, async () => {
  await host.sh(`cd /root; ${blockWith('moving-from-salt.md', '/srv/salt/brine')}`)
  await host.write('/etc/salt/minion.d/strict.conf', 'disable_modules: [cmd]\n')
  expect(await json(MIGRATE)).toMatchObject({
    changed: [],
    failed: { web1: expect.stringContaining('disable_modules') },
  })
  await host.sh('rm /etc/salt/minion.d/strict.conf')

  // This one offers its key, and so gets the id, but never takes a job.
  const deaf = '/etc/systemd/system/brine-minion.service.d/deaf.conf'
  await host.write(
    deaf,
    "[Service]\nType=simple\nExecStart=\nExecStart=sh -c 'brine-call test.ping; exec sleep infinity'\n",
  )
  await host.sh('systemctl daemon-reload')
  const { failed } = await json(`${MIGRATE} timeout=12`)
  expect(failed.web1).toMatch(/^salt-minion.service is still in charge: saltutil.sync_all failed/)
  expect(await services()).toEqual(only('salt'))
  await host.sh(`rm ${deaf}; systemctl daemon-reload`)
})

test('the key changes only between jobs, and a run that is killed then is finished by the next', STEP, async () => {
  const [jid] = /\d{20}/.exec(
    await host.sh("brine --async web1 cmd.run 'until test -e /run/go; do sleep 0.2; done; echo whole'"),
  )
  await host.sh(`systemd-run --unit=migration ${MIGRATE}`)
  await eventually("journalctl -u brine-minion | grep -q 'has not accepted.*(fingerprint'")
  expect(await services()).toMatchObject({ answering: 'salt', active: 'brine salt' })
  await host.sh('systemctl kill -s STOP brine-minion; touch /run/go')
  await eventually('brine-key -l accepted --kind brine | grep -q web1')
  await host.sh('systemctl kill -s KILL migration; systemctl kill -s CONT brine-minion')
  expect(await services()).toMatchObject({ answering: 'brine', active: 'brine salt' })
  expect(await json(`brine-run jobs.lookup_jid ${jid}`)).toEqual({ web1: 'whole' })
  expect((await json('brine-run drift.report')).drifted).toEqual({ 'file.managed /etc/motd': { changed: ['web1'] } })

  expect(await follow('migrate.minions')).toMatch(/^changed:\s+- web1/m)
  expect(await services()).toEqual(only('brine'))
  expect(await json(MIGRATE)).toMatchObject({ changed: [], unchanged: ['web1'] })
  expect(await json('brine-key -L')).toEqual({
    minions: ['web1'],
    minions_pre: [],
    minions_rejected: [],
    minions_denied: [],
  })
})

test('the minion has kept its grains, settings and mine', STEP, async () => {
  expect(await call('grains.item role rack')).toEqual({ role: 'web', rack: 7 })
  expect(await call('config.get site.colour')).toBe('green')
  expect(await call('mine.get web1 motto')).toEqual({ web1: 'kept' })
  expect(Object.values(await call('state.apply'))).toMatchObject([{ result: true, changes: {} }])
})

test('both steps can be undone, even with the Brine minion down', STEP, async () => {
  await host.sh('systemctl stop brine-minion; systemctl start salt-minion')
  expect(await follow('migrate.revert')).toMatch(/^changed:\s+- web1/m)
  expect(await services()).toEqual(only('salt'))
  await follow('enable --now salt-master')
  await eventually('salt web1 test.ping')
})
