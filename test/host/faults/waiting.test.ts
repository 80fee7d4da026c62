// The host changes while a run waits for it, and no state of the run reports a change.
import { beforeAll, beforeEach, expect, test } from 'vitest'
import { applySls } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const GATE = '/run/gate'
/** A state that ends when something has opened the pipe, and closed it again. */
const WAIT = `wait: {test.nop: [onlyif: [{fun: cp.get_file_str, path: ${GATE}}]]}`
const inBackground = (script) => system.run(['systemd-run', '--collect', 'sh', '-c', script])

beforeAll(async () => {
  await system.write('/etc/systemd/system/demo.service', '[Service]\nExecStart=sleep infinity\n')
  const control = 'Package: late\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: none\n'
  await system.write('/root/late/DEBIAN/control', control)
  await system.sh(`dpkg-deb --build /root/late; mkfifo ${GATE}`)
})
beforeEach(() => system.sh('rm -f /usr/local/bin/dpkg-query; systemctl start demo'))

test('a service that stopped during a long state is seen', async () => {
  await inBackground(`exec 3>${GATE}; sleep 1.5; systemctl stop demo; echo >&3`)
  const { demo } = await applySls(system, `${WAIT}\ndemo: service.running`)
  expect(demo.changes).toEqual({ demo: true })
})

test('a package that came during a long state is seen', async () => {
  await inBackground(`exec 3>${GATE}; sleep 1.5; dpkg -i /root/late.deb; echo >&3`)
  const { late } = await applySls(system, `${WAIT}\nlate: pkg.removed`)
  expect(late.changes).toEqual({ late: { old: '1', new: '' } })
})

test('each attempt of a state with retry asks the host again', async () => {
  const unit = '/etc/systemd/system/coming.service'
  // Each attempt waits on a pipe of its own. The unit comes between the first and the second.
  const create = `cp /etc/systemd/system/demo.service ${unit}`
  const first = `exec 3>${GATE}; rm ${GATE}; mkfifo ${GATE}; echo >&3; exec 3>&-`
  await inBackground(`${first}; exec 3>${GATE}; ${create}; echo >&3`)
  const retry = `retry: {attempts: 2, interval: 0.1}, onlyif: [{fun: cp.get_file_str, path: ${GATE}}]`
  const { coming } = await applySls(system, `coming: {service.running: [${retry}]}`)
  expect(coming).toMatchObject({ result: true, changes: { coming: true } })
})

test('a package manager that an earlier state mends is asked again', async () => {
  await system.write('/usr/local/bin/dpkg-query', `#!/bin/sh\necho >${GATE}\nexit 2\n`, '755')
  const { dpkg } = await applySls(system, `${WAIT}\n/usr/local/bin/dpkg-query: file.absent\ndpkg: pkg.installed`)
  expect(dpkg).toMatchObject({ result: true, changes: {} })
})
