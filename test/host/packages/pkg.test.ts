import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { RELEASE, useSystem } from '../system/system.ts'
import { apt, dnf, publishRpms, zypper } from './repository.ts'

const INSTALLED = { new: 'installed', old: '' }
/** Two versions of a package that were built within a second have files of one size and time. */
const VERSIONS = 'grep -s . /usr/share/{alpha,beta,gamma}/version || true'
const added = (version) => ({ old: '', new: version })

describe.each([
  ['apt', apt],
  ['dnf', dnf],
  // Only the newer images have it.
  ...(RELEASE === 'bookworm' ? [] : [['zypper', zypper]]),
])('%s', (family, repository) => {
  const system = useSystem()
  const pkg = (state, args) => stateIn(system, `pkg.${state}`, { name: 'alpha', refresh: false, ...args }, VERSIONS)
  const plain = (state, args) => stateIn(system, `pkg.${state}`, { name: 'alpha', ...args }, VERSIONS)
  const versionOf = async (name) => (await system.read(`/usr/share/${name}/version`))?.trim()
  const given = (...pkgs) => system.call('pkg.install', `pkgs=${JSON.stringify(pkgs)}`)
  const free = family === 'apt' ? 'install' : ''

  beforeAll(async () => {
    await repository.setUp(system)
    await repository.publish(
      system,
      ...['1.0-1', '1.9-1', '1.10-1', '2.0-1'].map((version) => ({ name: 'alpha', version })),
      { name: 'beta', version: '1.0-1', depends: 'alpha', recommends: 'gamma' },
      { name: 'gamma', version: '2:1.0-1', provides: 'greek-letter' },
      { name: 'broken', version: '1.0-1', depends: 'alpha', broken: true },
    )
  })
  beforeEach(() => system.sh(repository.reset))

  test('what is installed is described, and its files are listed', async () => {
    await given('gamma')
    expect((await system.call('pkg.info_installed', 'gam*')).gamma).toMatchObject({
      ...(family === 'apt' ? { version: '2:1.0-1' } : { epoch: '2', version: '1.0', license: 'MIT' }),
      install_date: expect.stringMatching(/^20\d\d-.*:\d\dZ$/),
    })
    expect(await system.call('pkg.file_list', 'gamma', 'alpha')).toEqual({
      errors: ['package alpha is not installed'],
      files: expect.arrayContaining(['/usr/share/gamma/version']),
    })
  })

  test('a package state that listens runs once more', async () => {
    const sls = `
alpha: {pkg.installed: [listen: [cause]]}
gamma: {pkg.removed: [listen: [cause]]}
cause: test.succeed_with_changes`
    const { listener_alpha, listener_gamma } = await applySls(system, sls)
    expect([listener_alpha.comment, listener_gamma.comment]).toEqual([
      'All specified packages are already installed',
      'All specified packages are already absent',
    ])
  })

  describe('pkg.installed', () => {
    test('installs a package with its dependencies, and reports them all', async () => {
      const { changes } = await expectChange(plain('installed', { name: 'beta', install_recommends: false }))
      expect(changes).toEqual({ alpha: added('2.0-1'), beta: added('1.0-1') })
    })

    test('moves to the newest version that fits, down as well as up', async () => {
      const moveTo = async (version) => (await expectChange(pkg('installed', { version }))).changes
      expect(await moveTo('1.*')).toEqual({ alpha: added('1.10-1') })
      expect(await moveTo('>=1.0, <1.10')).toEqual({ alpha: { old: '1.10-1', new: '1.9-1' } })
      await expectNoChange(pkg('installed', { version: '1.0-1', allow_updates: true }))
      await expectNoChange(pkg('installed', { version: false, fromrepo: false }))
      expect(await moveTo('latest')).toEqual({ alpha: { old: '1.9-1', new: '2.0-1' } })
    })

    test('takes a list, and a version without its epoch', async () => {
      const subject = pkg('installed', { pkgs: [{ alpha: '1.0-1' }, { gamma: '1.0-1' }] })
      const { changes } = await expectChange(subject)
      expect(changes).toEqual({ alpha: added('1.0-1'), gamma: added('2:1.0-1') })
    })

    test('installs a file from the tree', async () => {
      await system.sh(`cp ${repository.fileOf('alpha', '1.9-1')} /srv/salt/package`)
      await given('alpha')
      // Only zypper asks for a signature on a file.
      const subject = pkg('installed', { sources: [{ alpha: 'salt://package' }], skip_verify: family === 'zypper' })
      const { changes } = await expectChange(subject)
      expect(changes).toEqual({ alpha: { old: '2.0-1', new: '1.9-1' } })
    })

    test('finds the provider of a virtual name', async () => {
      await expectChange(pkg('installed', { name: 'greek-letter', resolve_capabilities: true }))
    })

    test('holds a package, and moves it only when that is allowed', async () => {
      const held = await expectChange(pkg('installed', { version: '1.0-1', hold: true }))
      expect(held.changes).toEqual({ alpha: { old: free, new: '1.0-1\nhold' } })
      await expectRefusal(pkg('installed', { version: '1.9-1', update_holds: false }))
      await expectChange(pkg('installed', { version: '1.9-1', update_holds: true }))
      expect([await versionOf('alpha'), await system.call('pkg.list_holds')]).toEqual(['1.9-1', ['alpha']])
      expect((await expectChange(pkg('installed', { hold: false }))).changes).toEqual({
        alpha: { old: 'hold', new: free },
      })
    })

    test('repairs altered files, but not those of an ignored type', async () => {
      await given({ alpha: '1.9-1' })
      const subject = pkg('installed', { pkg_verify: [{ ignore_types: ['config'] }] })
      await system.sh('echo mine >/etc/alpha.conf')
      await expectNoChange(subject)
      await system.sh('echo altered >/usr/share/alpha/version')
      await expectChange(subject)
      expect(await versionOf('alpha')).toBe('1.9-1')
    })

    test('keeps an edited configuration file without asking', async () => {
      await given({ alpha: '1.0-1' })
      await system.sh('echo mine >/etc/alpha.conf')
      expect((await pkg('installed', { version: '2.0-1' }).apply({ test: false })).result).toBe(true)
      expect(await system.read('/etc/alpha.conf')).toBe('mine\n')
    })

    test('reports what changed even when an install script fails', async () => {
      const { result, changes, comment } = await pkg('installed', { name: 'broken' }).apply({ test: false })
      expect({ result, changes }).toEqual({ result: false, changes: { alpha: added('2.0-1') } })
      expect(comment).toContain('it broke')
    })

    test.each([
      [{ name: 'no-such-package' }, 'no-such-package'],
      [{ version: '3.0' }, "No version of alpha matches '3.0' (available: 2.0-1, 1.10-1, 1.9-1, 1.0-1)"],
      [{ version: '=>1' }, 'is not a version'],
      [{ name: '--version' }, 'not a valid package name'],
      [{ name: 'alph.' }, 'alph.'],
    ])('fails for %j', async (args, message) => {
      const { result, changes, comment } = await pkg('installed', args).apply({ test: false })
      expect({ result, changes }).toEqual({ result: false, changes: {} })
      expect(comment).toContain(message)
    })
  })

  test('pkg.latest refreshes the index in a real run only', async () => {
    await repository.publish(system, { name: 'delta', version: '1.0-1' })
    const before = await system.sh(repository.indexStamp)
    const subject = plain('latest', { name: 'delta' })
    expect((await subject.apply({ test: true })).changes).toEqual({ delta: INSTALLED })
    expect(await system.sh(repository.indexStamp)).toBe(before)
    expect((await subject.apply({ test: false })).changes).toEqual({ delta: added('1.0-1') })

    await repository.publish(system, { name: 'delta', version: '1.1-1' })
    expect((await subject.apply({ test: true })).result).toBe(true)
    expect((await subject.apply({ test: false })).changes).toEqual({ delta: { old: '1.0-1', new: '1.1-1' } })
  })

  test('pkg.latest and pkg.uptodate upgrade', async () => {
    const upgraded = { alpha: { old: '1.0-1', new: '2.0-1' } }
    for (const subject of [pkg('latest', {}), pkg('uptodate', {}), pkg('uptodate', { pkgs: ['alpha'] })]) {
      await given({ alpha: '1.0-1' })
      expect((await expectChange(subject)).changes).toEqual(upgraded)
    }
  })

  test.runIf(family !== 'apt')('upgrades heed priorities, and replace what is obsolete', async () => {
    const file = `${repository.folder}/preferred.repo`
    onTestFinished(() => system.sh(`rm ${file}`))
    await given({ alpha: '1.0-1' }, 'gamma')
    await publishRpms(
      system,
      '/srv/preferred',
      { name: 'alpha', version: '1.5-1' },
      { name: 'heir', version: '1-1', obsoletes: 'gamma' },
    )
    await system.write(file, '[preferred]\nbaseurl=file:///srv/preferred\ngpgcheck=0\npriority=10\n')
    expect(await system.call('pkg.list_upgrades', 'refresh=True')).toMatchObject({ alpha: '1.5-1' })
    const alpha = { old: '1.0-1', new: '1.5-1' }
    for (const subject of [pkg('latest', {}), pkg('installed', { version: '>1.1' })])
      expect((await subject.apply({ test: true })).changes).toEqual({ alpha })
    const { changes } = await expectChange(pkg('uptodate', {}))
    expect(changes).toEqual({ alpha, gamma: { old: '2:1.0-1', new: '' }, heir: added('1-1') })
    expect((await pkg('latest', {}).apply({ test: false })).changes).toEqual({})
  })

  test('pkg.removed and pkg.purged', async () => {
    await given('alpha', 'gamma')
    await expectNoChange(plain('removed', { version: '1.0-1' }))
    const removed = await expectChange(plain('removed', {}))
    expect(removed.changes).toEqual({ alpha: { old: '2.0-1', new: '' } })

    const { changes } = await expectChange(plain('purged', { pkgs: ['alpha', 'gamma'] }))
    const gamma = { gamma: { old: '2:1.0-1', new: '' } }
    expect(changes).toEqual(family === 'apt' ? { installed: gamma, removed: removed.changes } : gamma)
    expect(await system.read('/etc/alpha.conf')).toBeUndefined()
  })

  test('a dry run predicts what goes with a package that is removed', async () => {
    await given('beta')
    const { changes } = await expectChange(plain('removed', {}))
    expect(changes).toMatchObject({ alpha: { old: '2.0-1', new: '' }, beta: { old: '1.0-1', new: '' } })
  })

  test('a dry run names a package that the index lacks, since a repository may yet be added', async () => {
    const { result, changes } = await pkg('installed', { name: 'no-such-package' }).apply({ test: true })
    expect({ result, changes }).toEqual({ result: null, changes: { 'no-such-package': INSTALLED } })
  })

  test('pkg.held and pkg.unheld', async () => {
    await expectRefusal(plain('held', {}))
    await given({ alpha: '1.0-1' }, 'gamma')
    expect((await expectChange(plain('held', {}))).changes).toMatchObject({
      alpha: { changes: { old: free, new: 'hold' } },
    })
    await expectNoChange(pkg('uptodate', {}))
    await expectChange(plain('held', { name: 'gamma', replace: true }))
    expect(await system.call('pkg.list_holds')).toEqual(['gamma'])
    await expectChange(plain('unheld', { name: 'gamma' }))
  })

  test('answers questions', async () => {
    await given({ alpha: '1.9-1' }, 'gamma')
    expect(await system.call('pkg.version', 'alpha')).toBe('1.9-1')
    expect(await system.call('pkg.version', 'gamm*', 'beta')).toEqual({ gamma: '2:1.0-1', beta: '' })
    expect(await system.call('pkg.latest_version', 'alpha', 'gamma')).toEqual({ alpha: '2.0-1', gamma: '' })
    expect(await system.call('pkg.list_upgrades')).toEqual({ alpha: '2.0-1' })
    expect(await system.call('pkg.list_repo_pkgs', 'alph*')).toEqual({ alpha: ['2.0-1', '1.10-1', '1.9-1', '1.0-1'] })
    expect(await system.call('pkg.owner', '/etc/alpha.conf', '/srv/salt')).toEqual({
      '/etc/alpha.conf': 'alpha',
      '/srv/salt': '',
    })
    expect(await system.call('pkg.version_cmp', '1.9-1', '1.10-1')).toBe(-1)
  })

  test('lists the packages once for a whole run, and again after an install', async () => {
    await given('alpha')
    const program = family === 'apt' ? 'dpkg-query' : 'rpm'
    await system.write(
      `/usr/local/bin/${program}`,
      `#!/bin/sh\necho >>/tmp/calls\nexec /usr/bin/${program} "$@"\n`,
      '755',
    )
    const states = (name, count) =>
      Array.from({ length: count }, (_, index) => `${name}${index}: {pkg.installed: [name: ${name}]}\n`).join('')
    await applySls(system, states('alpha', 20))
    expect(await system.sh(`wc -l </tmp/calls; rm /usr/local/bin/${program}`)).toBe('1')

    const results = await applySls(system, states('gamma', 2))
    expect([results.gamma0.changes, results.gamma1.changes]).toEqual([{ gamma: added('2:1.0-1') }, {}])
  })
})
