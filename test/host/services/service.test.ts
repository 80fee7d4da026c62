import { beforeEach, expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const UNIT_FILE = '/etc/systemd/system/demo.service'
const unit = (command = 'sleep infinity') =>
  `[Service]\nExecStart=${command}\nExecReload=touch /tmp/reloaded\n[Install]\nWantedBy=multi-user.target\nAlias=nickname.service\n`
const service = (state, args = {}) =>
  stateIn(system, `service.${state}`, { name: 'demo', ...args }, 'ls /run/systemd/system')
const show = (property, name = 'demo') => system.sh(`systemctl show --value -p ${property} ${name}`)
const watching = (options = '') => `
trigger: test.succeed_with_changes
demo: {service.running: [watch: [trigger], ${options}]}`

beforeEach(async () => {
  await system.sh(`systemctl stop demo || true; systemctl reset-failed
    rm -f /tmp/reloaded /{etc,run}/systemd/system/{,*/}{demo,nickname}.service; systemctl daemon-reload`)
  await system.write(UNIT_FILE, unit())
})

test('service.running starts and enables a unit that systemd has not seen yet, and service.dead undoes that', async () => {
  expect((await expectChange(service('running', { enable: true }))).changes).toEqual({ demo: true })
  expect([await show('ActiveState'), await show('UnitFileState')]).toEqual(['active', 'enabled'])
  expect((await expectChange(service('dead'))).changes).toEqual({ demo: false })
  await expectChange(service('dead', { enable: false }))
  expect([await show('ActiveState'), await show('UnitFileState')]).toEqual(['inactive', 'disabled'])
})

test('service.enabled and service.disabled go by the files, even behind the back of systemd', async () => {
  await expectChange(service('enabled'))
  await system.sh(
    'systemctl start demo; systemctl show demo; rm /etc/systemd/system/{multi-user.target.wants/demo,nickname}.service',
  )
  await expectChange(service('enabled'))
  await expectChange(service('disabled', { name: 'nickname' }))
  expect(await show('UnitFileState')).toBe('disabled')
})

test('a unit with nothing to enable is left alone', async () => {
  await expectNoChange(service('running', { name: 'systemd-journald', enable: false }))
  await expectNoChange(service('enabled', { name: 'systemd-journald' }))
})

test('instances of a template, timers and init scripts', async () => {
  await system.write('/etc/systemd/system/worker@.service', unit().replace(/Alias.*/, ''))
  await expectChange(service('running', { name: 'worker@one', enable: true }))
  await expectChange(service('dead', { name: 'worker@one', enable: false }))
  await expectChange(service('disabled', { name: 'e2scrub_all.timer' }))
  const header =
    '### BEGIN INIT INFO\n# Provides: old\n# Default-Start: 2 3 4 5\n# Default-Stop: 0 1 6\n### END INIT INFO'
  await system.write('/etc/init.d/old', `#!/bin/sh\n${header}\n`, '755')
  await expectChange(service('running', { name: 'old', enable: true }))
})

test.each([false, true])('masks with runtime=%s', async (runtime) => {
  const cron = (state, args = {}) => service(state, { name: 'cron', ...args })
  const { changes } = await expectChange(cron('masked', { runtime }))
  expect(changes).toEqual({ [runtime ? 'runtime masked' : 'masked']: { old: false, new: true } })
  await expectRefusal(cron('running'))
  await expectChange(cron('unmasked', { runtime }))
  await system.call('service.mask', 'cron', `runtime=${runtime}`)
  await expectChange(cron('running', { [runtime ? 'unmask_runtime' : 'unmask']: true }))
  await system.call('service.stop', 'cron')
})

test('watch restarts, or reloads, and a dry run only says so', async () => {
  await system.sh('systemctl start demo')
  const first = await show('MainPID')
  expect((await applySls(system, watching(), { test: true })).demo).toMatchObject({
    result: null,
    changes: { demo: true },
  })
  expect((await applySls(system, watching('reload: true'))).demo.comment).toBe('Service reloaded')
  expect([await show('MainPID'), await system.read('/tmp/reloaded')]).toEqual([first, ''])
  expect((await applySls(system, watching())).demo).toMatchObject({ result: true, comment: 'Service restarted' })
  expect(await show('MainPID')).not.toBe(first)
})

test('listen starts a service that has stopped since its turn', async () => {
  await applySls(
    system,
    'demo: {service.running: [reload: true, listen: [cmd: stop]]}\nstop: {cmd.run: [name: systemctl stop demo]}',
  )
  expect(await show('ActiveState')).toBe('active')
})

test('enabling a running service does not swallow its restart', async () => {
  await system.sh('systemctl start demo')
  const first = await show('MainPID')
  await applySls(system, watching('enable: true'))
  expect(await show('MainPID')).not.toBe(first)
})

test('nor does it swallow a restart that an earlier run left undone', async () => {
  await system.sh('systemctl start demo')
  const first = await show('MainPID')
  const sls = (stop) => `
/etc/owed.conf: file.managed
stop: {test.${stop}_without_changes: [failhard: true]}
demo: {service.running: [enable: true, watch: [file: /etc/owed.conf]]}`
  await applySls(system, sls('fail'))
  expect(await show('MainPID')).toBe(first)
  await applySls(system, sls('succeed'))
  expect(await show('MainPID')).not.toBe(first)
})

test('a changed unit file is read before the restart, but not in a dry run', async () => {
  await system.sh('systemctl start demo')
  await system.write(UNIT_FILE, unit('sleep 1000'))
  await applySls(system, watching(), { test: true })
  expect(await show('NeedDaemonReload')).toBe('yes')
  const sls = `
before: {service.running: [name: demo]}
${UNIT_FILE}: {file.managed: [contents: ${JSON.stringify(unit('sleep 2000'))}]}
demo: {service.running: [watch: [file: ${UNIT_FILE}]]}`
  await applySls(system, sls)
  expect(await system.sh(`ps -o args= ${await show('MainPID')}`)).toBe('sleep 2000')
})

test('a service that dies at once fails the state, and one that keeps crashing is stopped', async () => {
  await system.write(UNIT_FILE, `[Service]\nExecStart=false\nRestart=always\nRestartSec=1h\n`)
  const { result, comment } = await service('running', { init_delay: 1 }).apply({ test: false })
  expect([result, comment]).toEqual([false, 'Service demo failed to start: it is activating'])
  await expectChange(service('dead'), { invisible: 'it was not running before either' })
})

test('a missing service is dead and cannot run, and a bad name spoils no other state', async () => {
  await expectNoChange(service('dead', { name: 'nothing', enable: false }))
  await expectRefusal(service('running', { name: 'nothing' }))
  const results = await applySls(system, "demo: service.running\n'--all': service.dead\n'*': service.dead")
  expect(
    Object.values(results)
      .map(({ result }) => result)
      .sort(),
  ).toEqual([false, false, true])
})

test('a dry run cannot know about a service whose package is still to be installed', async () => {
  const sls = 'package: {pkg.installed: [name: nginx]}\nnginx: {service.running: [enable: true]}'
  expect((await applySls(system, sls, { test: true })).nginx).toMatchObject({ result: null, changes: {} })
  expect((await applySls(system, sls)).nginx.result).toBe(true)
  expect(await system.sh('curl -sI http://127.0.0.1/')).toContain('Server: nginx')
})

test('systemd is asked about all the services of a run at once', async () => {
  await system.write('/usr/local/bin/systemctl', '#!/bin/sh\necho >>/tmp/calls\nexec /usr/bin/systemctl "$@"\n', '755')
  const callsFor = async (names) => {
    await applySls(system, names.map((name) => `${name}: service.dead`).join('\n'))
    return system.sh('wc -l </tmp/calls; rm /tmp/calls')
  }
  expect(await callsFor(['demo', 'cron', 'ssh', 'mariadb', 'nothing'])).toBe(await callsFor(['demo', 'cron']))
  await system.sh('rm /usr/local/bin/systemctl')
})

test('answers questions', async () => {
  await system.call('service.start', 'demo')
  expect(await system.call('service.available', 'demo')).toBe(true)
  expect(await system.call('service.missing', 'nothing')).toBe(true)
  expect(await system.call('service.enabled', 'demo')).toBe(false)
  expect(await system.call('service.status', 'dem*')).toEqual({ demo: true })
  expect(await system.call('service.get_running')).toContain('demo')
})
