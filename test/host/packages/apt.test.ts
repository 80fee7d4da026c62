import { beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'
import { callWhileLocked } from './locks.ts'
import { apt } from './repository.ts'

const system = useSystem()

beforeAll(async () => {
  await apt.setUp(system)
  await apt.publish(system, { name: 'alpha', version: '1.0-1' })
})

describe('apt', () => {
  beforeEach(() => system.sh(apt.reset))

  test.each(['/var/lib/dpkg/lock-frontend', '/var/lib/apt/lists/lock'])('waits while %s is held', async (lock) => {
    await callWhileLocked(system, lock, 'state.single pkg.installed alpha')
    expect(await system.read('/usr/share/alpha/version')).toBe('1.0-1\n')
  })

  test("a hold waits for dpkg's own lock", async () => {
    await system.sh('apt-get install -y alpha')
    await callWhileLocked(system, '/var/lib/dpkg/lock-frontend', 'pkg.hold alpha')
    expect(await system.sh('apt-mark showhold')).toBe('alpha')
  })

  test('asks dpkg and systemd a few times for 50 states, and dpkg again only once its database changes', async () => {
    const programs = ['dpkg-query', 'systemctl']
    for (const program of programs)
      await system.write(
        `/usr/local/bin/${program}`,
        `#!/bin/sh\necho >>/tmp/${program}\nexec /usr/bin/${program} "$@"\n`,
        '755',
      )
    onTestFinished(() => system.sh(`cd /usr/local/bin; rm ${programs.join(' ')}`))
    const repeated = (states) => Array.from({ length: 25 }, (_, index) => states.replaceAll('N', index)).join('')
    const calls = async (program) => Number(await system.sh(`wc -l </tmp/${program}; rm /tmp/${program}`))

    await applySls(system, repeated('pN: {pkg.installed: [name: dpkg]}\nsN: service.dead\n'))
    // One call is for the grains, and two are for all the services.
    expect([await calls('dpkg-query'), await calls('systemctl')]).toEqual([1, 3])
    await applySls(system, repeated('pN: {pkg.installed: [name: dpkg]}\n/tmp/fN: file.touch\n'))
    expect(await calls('dpkg-query')).toBe(1)
    const { after } = await applySls(
      system,
      'before: {pkg.removed: [name: alpha]}\napt-get install alpha: cmd.run\nafter: {pkg.removed: [name: alpha]}',
    )
    expect(after.changes).toEqual({ alpha: { old: '1.0-1', new: '' } })
  })

  test('does not take a final dash as an order to remove', async () => {
    await system.call('pkg.install', 'alpha')
    expect((await stateIn(system, 'pkg.installed', { name: 'alpha-' }).apply({ test: false })).result).toBe(false)
    expect(await system.call('pkg.version', 'alpha')).toBe('1.0-1')
  })
})

describe('pkgrepo', () => {
  const file = '/etc/apt/sources.list.d/acme.list'
  const stanzas = '/etc/apt/sources.list.d/acme.sources'
  const line = (options = '') => `deb ${options}file:/srv/signed stable main`
  const repo = (name, args = {}) => stateIn(system, 'pkgrepo.managed', { name, file, ...args })
  let fingerprint = ''

  beforeAll(async () => {
    await apt.publish(system, { name: 'signed', version: '1.0-1' })
    fingerprint = await system.sh(`
      mkdir -p /srv/signed/dists/stable/{main,extra}/binary-$(dpkg --print-architecture); cd /srv/signed
      mv ${apt.fileOf('signed', '1.0-1')} .
      for folder in dists/stable/*/binary-*; do apt-ftparchive packages . >$folder/Packages; done
      apt-ftparchive -o APT::FTPArchive::Release::Suite=stable release dists/stable >/tmp/Release
      gpg -q --batch --passphrase '' --quick-generate-key root@throwaway ed25519 sign never
      gpg --clearsign --output dists/stable/InRelease /tmp/Release
      gpg --armor --export >/srv/salt/acme.asc
      gpg --with-colons --list-keys | awk -F: '$1 == "fpr" { print $10 }'`)
    await apt.publish(system)
  })
  beforeEach(() =>
    system.sh(`rm -rf ${file} ${stanzas} /etc/apt/keyrings /etc/apt/trusted.gpg.d/brine-*\n${apt.reset}`),
  )

  test('adds a signed repository, which a later state installs from', async () => {
    const name = line('[signed-by=/etc/apt/keyrings/acme.gpg] ')
    const subject = repo(name, { key_url: 'salt://acme.asc', aptkey: false, humanname: 'Acme', gpgcheck: 1 })
    expect((await expectChange(subject)).changes).toEqual({ repo: name })
    expect(await system.read(file)).toBe(`${name}\n`)
    const { signed } = await applySls(system, 'signed: {pkg.installed: [refresh: false]}')
    expect(signed.changes).toEqual({ signed: { old: '', new: '1.0-1' } })

    await system.sh('rm /etc/apt/keyrings/acme.gpg')
    await expectChange(subject)
  })

  test('takes a key from text or from a key server, and removes it with the repository', async () => {
    await expectChange(repo(line(), { key_text: await system.read('/srv/salt/acme.asc') }))
    await system.sh(`rm ${file} /etc/apt/trusted.gpg.d/brine-*; install -D /srv/salt/acme.asc /srv/keys/pks/lookup
      systemd-run --unit=keys python3 -m http.server -b 127.0.0.1 -d /srv/keys 11371`)
    await vi.waitFor(() => system.sh('curl -sf http://127.0.0.1:11371/pks/lookup'), 60_000)
    await expectChange(repo(line(), { keyid: fingerprint, keyserver: 'hkp://127.0.0.1' }))
    await expectChange(stateIn(system, 'pkgrepo.absent', { name: line(), keyid: fingerprint }))
    expect(await system.sh('find /etc/apt -name "brine-*" -o -name acme.list')).toBe('')
  })

  test('says so when the refresh fails for want of a key', async () => {
    const { result, changes, comment } = await repo(line()).apply({ test: false })
    expect({ result, changes }).toEqual({ result: false, changes: { repo: line() } })
    expect(comment).toContain('is not signed')
  })

  test('adds no repository whose key is not one', async () => {
    const { result, comment } = await repo(line(), { key_text: '<html>Not found</html>' }).apply({ test: false })
    expect([result, comment]).toEqual([false, expect.stringContaining('not an OpenPGP public key')])
    expect(await system.read(file)).toBeUndefined()
  })

  test('edits only its own line', async () => {
    const name = line('[trusted=yes] ')
    await system.write(file, `# Ours\n${name}\ndeb-src [trusted=yes] file:/srv/debs ./\n`)
    await expectNoChange(repo('deb  [ trusted=yes ] file:/srv/signed/ stable main'))
    const { changes } = await expectChange(repo(name, { comps: 'main,extra', disabled: true, refresh: false }))
    expect(changes).toMatchObject({
      comps: { old: ['main'], new: ['main', 'extra'] },
      disabled: { old: false, new: true },
    })
    expect(await system.read(file)).toBe(`# Ours\n# ${name} extra\ndeb-src [trusted=yes] file:/srv/debs ./\n`)
    await expectChange(repo(name, { clean_file: true }))
    expect(await system.read(file)).toBe(`${name}\n`)
  })

  describe('beside a .sources file', () => {
    const key = '/srv/salt/acme.asc'
    const stanza = (suites, components) =>
      `Types: deb\nURIs: file:/srv/signed/\nSuites: ${suites}\nComponents: ${components}\nSigned-By: ${key}\n`

    test('adds only what that lacks, and nothing that apt would object to', async () => {
      await system.write(stanzas, stanza('stable', 'main'))
      await expectNoChange(repo(line()))
      await expectRefusal(repo(line('[signed-by=/etc/apt/keyrings/other.gpg] ')))
      await expectChange(repo(`${line()} extra`))
      expect(await system.read(file)).toBe(`deb [signed-by=${key}] file:/srv/signed stable extra\n`)
      expect(await system.sh('apt-get update 2>&1')).not.toMatch(/multiple times|Conflicting/)
    })

    test('takes out only what is absent or disabled', async () => {
      await system.write(stanzas, `# Ours\n\n${stanza('stable\n testing', 'main extra')}`)
      await expectChange(stateIn(system, 'pkgrepo.absent', { name: line(), refresh: false }))
      expect(await system.read(stanzas)).toBe(
        `# Ours\n\n${stanza('testing', 'main extra')}\n${stanza('stable', 'extra')}`,
      )
      await expectChange(repo('deb file:/srv/signed testing main extra', { disabled: true, refresh: false }))
      expect(await system.read(stanzas)).toBe(`# Ours\n\n${stanza('stable', 'extra')}`)
    })

    test('does not count a stanza that is turned off', async () => {
      await system.write(stanzas, `${stanza('stable', 'main')}Enabled: no\n`)
      await expectChange(repo(line('[trusted=yes] ')))
    })
  })

  test.each(['acme', 'deb file:/srv/signed stable', `${line()}\n${line()}`])('refuses the line %j', async (name) => {
    await expectRefusal(repo(name))
  })

  test('hands a PPA to add-apt-repository', async () => {
    const ppaFile = '/etc/apt/sources.list.d/acme-ubuntu-tools-noble.sources'
    // Stands in for Ubuntu's program, which needs Launchpad.
    await system.write(
      '/usr/local/bin/add-apt-repository',
      `#!/bin/sh\ncase "$*" in
        '--yes --no-update ppa:acme/tools') printf 'Types: deb\\nURIs: file:/ppa/acme/tools/ubuntu/\\nSuites: noble\\nComponents: main\\n' >${ppaFile} ;;
        '--yes --no-update --remove ppa:acme/tools') rm ${ppaFile} ;;
        *) exit 1 ;;
      esac\n`,
      '755',
    )
    await expectChange(stateIn(system, 'pkgrepo.managed', { name: 'tools', ppa: 'acme/tools', refresh: false }))
    await expectChange(stateIn(system, 'pkgrepo.absent', { name: 'tools', ppa: 'acme/tools' }))
  })
})

describe('debconf', () => {
  const answers = 'debconf-get-selections | grep ^alpha || true'

  test('debconf.set stores answers, and hides a password', async () => {
    const data = {
      'alpha/enable': { type: 'boolean', value: true },
      'alpha/motto': { type: 'string', value: 'two words # and more' },
      'alpha/secret': { type: 'password', value: 'hunter2' },
    }
    const { changes } = await expectChange(stateIn(system, 'debconf.set', { name: 'alpha', data }, answers))
    expect(changes).toEqual({
      'alpha/enable': 'true',
      'alpha/motto': 'two words # and more',
      'alpha/secret': '(password hidden)',
    })
    expect(await system.call('debconf.show', 'alpha')).toContainEqual(['alpha/enable', 'boolean', 'true'])
  })

  test('debconf.set refuses an answer that would become two', async () => {
    const data = { 'alpha/motto': { type: 'string', value: 'one\nalpha alpha/other string two' } }
    await expectRefusal(stateIn(system, 'debconf.set', { name: 'alpha', data }, answers))
  })

  test('debconf.set_file renders a template', async () => {
    await system.write('/srv/salt/answers', '# Comment\r\nalpha alpha/port string {{ port }}\r\n')
    const args = { name: 'answers', source: 'salt://answers', template: 'jinja', context: { port: 80 } }
    expect((await expectChange(stateIn(system, 'debconf.set_file', args, answers))).changes).toEqual({
      'alpha/port': '80',
    })
  })
})

test('alternatives are registered, chosen and removed', async () => {
  const state = (name, args = {}) => stateIn(system, `alternatives.${name}`, { name: 'answer', ...args })
  const register = (path, priority) => state('install', { link: '/usr/local/bin/answer', path, priority })
  const current = () => system.call('alternatives.show_current', 'answer')

  await expectRefusal(register('/no/such/file', 1))
  await expectChange(register('/usr/bin/true', 20))
  await expectChange(register('/usr/bin/false', -10))
  await expectRefusal(state('set', { path: '/usr/bin/yes' }))
  await expectChange(state('set', { path: '/usr/bin/false' }))
  expect(await current()).toBe('/usr/bin/false')
  await expectChange(state('auto'))
  expect((await expectChange(state('remove', { path: '/usr/bin/true' }))).changes).toEqual({ path: '/usr/bin/false' })
  await expectChange(state('remove', { path: '/usr/bin/false' }))
  expect(await current()).toBe(false)
})
