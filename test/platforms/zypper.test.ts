import { beforeAll, beforeEach, expect, test } from 'vitest'
import { callWhileLocked } from '../host/packages/locks.ts'
import { publishRpms, zypper } from '../host/packages/repository.ts'
import { applySls, stateIn } from '../host/system/states.ts'
import { useSystem } from '../host/system/system.ts'
import { expectChange, expectNoChange, expectRefusal } from '../support/contract.ts'

const system = useSystem()
const repo = (name, args) => stateIn(system, 'pkgrepo.managed', { name, ...args })
const pkg = (state, args) => stateIn(system, `pkg.${state}`, { refresh: false, ...args })

beforeAll(async () => {
  await zypper.setUp(system)
  await zypper.publish(system, { name: 'alpha', version: '1-1' }, { name: 'needy', version: '1-1', depends: 'nothing' })
  await publishRpms(system, '/srv/acme', { name: 'alpha', version: '0.5-1' })
})
beforeEach(() => system.sh(zypper.reset))

test("pkgrepo.managed takes Salt's arguments, and makes a repository that zypper uses", async () => {
  const settings = {
    humanname: 'Acme & Co',
    url: 'file:///srv/acme',
    gpgcheck: false,
    refresh: true,
    cache: true,
    priority: 120,
  }
  expect((await expectChange(repo('acme', settings))).changes).toEqual({ repo: 'acme' })
  expect(await system.sh('zypper repos acme')).toMatch(
    /Acme & Co.*Priority +: 120.*Autorefresh +: On.*Keep Packages +: On/s,
  )
  expect(await system.call('pkg.get_repo', 'acme')).toMatchObject({ alias: 'acme', enabled: true, gpgcheck: false })
  expect(await system.call('pkg.refresh_db')).toEqual({ 'Acme & Co': true, local: false })
  const { changes } = await expectChange(pkg('installed', { name: 'alpha', fromrepo: 'acme' }))
  expect(changes).toEqual({ alpha: { old: '', new: '0.5-1' } })

  expect((await expectChange(repo('acme', { enabled: false }))).changes).toEqual({ enabled: { old: true, new: false } })
  await expectChange(stateIn(system, 'pkgrepo.absent', { name: 'acme' }))
  expect(await system.sh('zypper repos')).not.toContain('acme')
})

test('a repository that zypper itself added needs no change', async () => {
  await system.sh('zypper addrepo --no-gpgcheck --refresh --name Own file:///srv/acme own; zypper refresh')
  await expectNoChange(repo('own', { humanname: 'Own', baseurl: 'file:///srv/acme', gpgcheck: false, refresh: true }))
  await system.sh('zypper removerepo own')
})

test('a signed repository is trusted only with gpgautoimport, which leaves none behind that fails', async () => {
  await system.sh(`cp -r /srv/acme /srv/signed; cd /srv/signed/repodata
    gpg --batch --passphrase '' --quick-generate-key acme rsa2048 sign never
    gpg --armor --detach-sign repomd.xml; gpg --armor --export >repomd.xml.key; gpgconf --kill all`)
  const apply = async (name, args) => repo(name, args).apply({ test: false })
  await apply('signed', { baseurl: 'file:///srv/signed' })
  const { alpha } = await applySls(system, 'alpha: pkg.installed')
  expect([alpha.result, alpha.comment]).toEqual([false, expect.stringMatching(/signature|key/i)])
  await system.sh('zypper removerepo signed')

  expect((await apply('signed', { baseurl: 'file:///srv/signed', gpgautoimport: true })).result).toBe(true)
  await system.sh('zypper --non-interactive refresh --force signed; zypper removerepo signed')
  expect((await apply('gone', { baseurl: 'file:///srv/gone', gpgautoimport: true })).result).toBe(false)
  expect(await system.sh('ls /etc/zypp/repos.d')).toBe('local.repo')
})

test("waits for another program's lock", async () => {
  await callWhileLocked(system, '/run/zypp.pid', 'pkg.install alpha')
  expect(await system.read('/usr/share/alpha/version')).toBe('1-1\n')
})

test.each([
  ['needy', "nothing provides 'nothing'"],
  ['!glibc', 'not a valid package name'],
  ['pattern:lamp_server', "zypper's packages only"],
])('says why %s cannot be installed', async (name, message) => {
  const { result, changes, comment } = await pkg('installed', { name }).apply({ test: false })
  expect([result, changes, comment]).toEqual([false, {}, expect.stringContaining(message)])
})

test('refuses a repository with no address, and upgrades the distribution only when asked', async () => {
  await expectRefusal(repo('nowhere', {}))
  await publishRpms(system, '/srv/newer', { name: 'alpha', version: '9-1' })
  await system.sh('rpm --install /srv/newer/noarch/*')
  await expectNoChange(pkg('uptodate', { name: 'all' }))
  const { changes } = await expectChange(pkg('uptodate', { name: 'all', dist_upgrade: true }))
  expect(changes).toEqual({ alpha: { old: '9-1', new: '1-1' } })
})
