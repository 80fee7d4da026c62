import { expect, test } from 'vitest'
import { until } from '../../../scripts/fleet/processes.ts'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()

test.each([
  ['module', 'autoindex', 'mods-enabled/autoindex.load'],
  ['conf', 'charset.conf', 'conf-enabled/charset.conf'],
  ['site', 'default', 'sites-enabled/000-default.conf'],
])('an Apache %s is turned on and off', async (kind, name, link) => {
  const state = (fun, name) => stateIn(system, `apache_${kind}.${fun}`, { name }, 'ls /etc/apache2/*-enabled')
  await system.sh(`rm -f /etc/apache2/${link}`)
  expect((await expectChange(state('enabled', name))).changes).toEqual({ old: null, new: name })
  expect(await system.read(`/etc/apache2/${link}`)).toBeDefined()
  expect((await expectChange(state('disabled', name))).changes).toEqual({ old: name, new: null })
  await expectRefusal(state('enabled', 'missing'))
})

test('logrotate.set edits one line, wherever it is, and logrotate agrees', async () => {
  const set = (args) => stateIn(system, 'logrotate.set', { name: 'label', ...args })
  const stanza = (lines) => `# Ours\n/var/log/a.log\n"/var/log/b c.log" {\n\tmissingok\n${lines}}\n`
  const script = '\tpostrotate\n\t\tf() { rotate 9; }\n\tendscript\n'
  await system.write('/etc/logrotate.d/app', stanza(`\trotate 4\n${script}`))
  await system.write('/etc/logrotate.d/app.dpkg-old', stanza('\trotate 1\n'))

  const { changes } = await expectChange(set({ key: '/var/log/a.log', value: 'rotate', setting: 0 }))
  expect(changes).toEqual({ old: 4, new: 0 })
  expect(await system.read('/etc/logrotate.d/app')).toBe(stanza(`\trotate 0\n${script}`))
  await expectChange(set({ key: '/var/log/b c.log', value: 'rotate', setting: false }))
  await expectChange(set({ key: 'daily', value: true }))
  await expectChange(set({ key: '/var/log/new.log', value: 'missingok', setting: true }))
  await expectNoChange(set({ key: 'rotate', value: '4' }))
  await expectRefusal(set({ key: '/var/log/a.log', value: 'rotate' }))
  const plan = await system.sh('logrotate --debug /etc/logrotate.conf 2>&1')
  expect(plan).toMatch(
    /rotating pattern: \/var\/log\/new.log +after 1 days (empty log files are rotated, )?\(4 rotations\)/,
  )
  expect(await system.call('logrotate.get', '/var/log/a.log')).toEqual({
    missingok: true,
    postrotate: ['f() { rotate 9; }'],
  })
})

test('supervisord programs are added, updated, restarted and stopped', async () => {
  const state = (fun, args) => stateIn(system, `supervisord.${fun}`, args, 'pgrep -a sleep || true')
  const configure = (text) => system.write('/etc/supervisor/conf.d/app.conf', text)
  const program = (name, command) => `[program:${name}]\ncommand=${command}\nstartsecs=0\n`
  const group = (seconds) =>
    `${program('a', `sleep ${seconds}`)}${program('b', 'sleep 900')}[group:app]\nprograms=a,b\n`
  await expectRefusal(state('running', { name: 'app:' }))
  await system.sh('systemctl start supervisor')
  await until('supervisord', async () => (await system.run(['supervisorctl', 'pid'])).status === 0)

  await configure(group(901))
  const { changes } = await expectChange(state('running', { name: 'app:*' }))
  expect(changes).toEqual({ 'app:': 'Adding service: app: Starting: app:' })
  await expectChange(state('running', { name: 'app:a', restart: true }), { repeats: 'it was told to' })
  await expectChange(state('dead', { name: 'app:a' }))
  await configure(`${group(902)}[program:broken]\ncommand=false\nstartretries=0\n`)
  expect(await state('running', { name: 'app:', update: true }).apply({ test: false })).toMatchObject({ result: true })
  expect(await system.sh('pgrep -a sleep')).toContain('sleep 902')
  expect(await state('running', { name: 'broken' }).apply({ test: false })).toMatchObject({ result: false })
})
