import { beforeAll, describe, expect, test, vi } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const VERSIONS = ['1.0.0', '1.5.0', '2.0.0']

beforeAll(() => system.sh('useradd --create-home app'))

describe('Python', () => {
  const index = { no_index: true, find_links: '/srv/wheels' }
  const venv = '/home/app/venv'
  const pip = (state, args) => stateIn(system, `pip.${state}`, { bin_env: venv, user: 'app', ...args })

  beforeAll(() =>
    system.sh(
      'mkdir /srv/wheels; cd /srv/wheels; python3 -',
      `import zipfile
for name, version, needs in [*(("Demo_Lib", v, "") for v in ${JSON.stringify(VERSIONS)}), ("tool", "1.0", "Requires-Dist: demo-lib\\n"), ("extra", "1.0", "")]:
    with zipfile.ZipFile(f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n{needs}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/RECORD", "")
`,
    ),
  )

  test('a dry run cannot know what a virtualenv that is still to be made will need', async () => {
    const { tool } = await applySls(
      system,
      '/srv/later: virtualenv.managed\ntool: {pip.installed: [bin_env: /srv/later]}',
      { test: true },
    )
    expect([tool.result, tool.changes]).toEqual([null, {}])
  })

  test('virtualenv.managed makes one for a user, with packages', async () => {
    const subject = stateIn(system, 'virtualenv.managed', {
      name: venv,
      user: 'app',
      pip_pkgs: ['demo-lib==1.0.0'],
      ...index,
    })
    const { changes } = await expectChange(subject, {
      // These are asked of the environment's own Python and pip, which are not there yet.
      unknowable: ['new', ['packages', 'new']],
    })
    expect(changes).toEqual({
      new: expect.stringMatching(/^Python 3/),
      packages: { new: [expect.stringMatching(/^Demo.Lib==1.0.0$/)], old: '' },
    })
    expect(await system.sh(`find ${venv} ! -user app`)).toBe('')
  })

  test('pip.installed meets specifiers, and upgrades when asked', async () => {
    await expectNoChange(pip('installed', { name: 'demo.lib >=1, <2', ...index }))
    await expectRefusal(pip('installed', { name: 'demo-lib => 1', ...index }))
    const { changes } = await expectChange(pip('installed', { name: 'demo-lib>1.0,<2', ...index }))
    expect(changes).toEqual({ 'Demo_Lib==1.5.0': 'Installed' })
    await expectChange(pip('installed', { name: 'demo-lib', upgrade: true, ...index }))
  })

  test('pip.installed follows a requirements file from the tree, and those that it includes', async () => {
    await system.write('/srv/salt/app/requirements.txt', '-r ../base.txt\nextra\n', '600')
    await system.write('/srv/salt/base.txt', 'tool\n', '600')
    const { changes } = await expectChange(
      pip('installed', { name: 'app', requirements: 'salt://app/requirements.txt', ...index }),
    )
    expect(changes).toEqual({ requirements: true })
    expect(await system.call('pip.list', 'to', `bin_env=${venv}`)).toEqual({ tool: '1.0' })
  })

  test('pip.removed', async () => {
    await expectChange(pip('removed', { name: 'Extra', requirements: 'salt://base.txt' }))
    expect(await system.call('pip.list', 'to', `bin_env=${venv}`)).toEqual({})
  })

  test('a name cannot pose as an option', async () => {
    const { result, comment } = await pip('installed', { name: '--help' }).apply({ test: false })
    expect([result, comment]).toEqual([false, expect.stringContaining('not a valid Python package')])
  })
})

describe('npm', () => {
  const registry = 'http://127.0.0.1:4873'
  const installOldest = () => system.sh('npm install --global --offline /srv/registry/demo-1.0.0.tgz')

  beforeAll(async () => {
    await system.sh(`mkdir -p /srv/registry /tmp/package /home/app/site; chown app /home/app/site
      for version in ${VERSIONS.join(' ')}; do
        echo '{"name": "demo", "version": "'$version'"}' >/tmp/package/package.json
        tar -C /tmp -czf /srv/registry/demo-$version.tgz package
      done
      systemd-run --unit=registry python3 -m http.server -b 127.0.0.1 -d /srv/registry 4873`)
    const describeVersion = (version) => [
      version,
      { name: 'demo', version, dist: { tarball: `${registry}/demo-${version}.tgz` } },
    ]
    const document = {
      name: 'demo',
      'dist-tags': { latest: '2.0.0' },
      versions: Object.fromEntries(VERSIONS.map(describeVersion)),
    }
    await system.write('/srv/registry/demo', JSON.stringify(document))
    await vi.waitFor(() => system.sh(`curl -sf ${registry}/demo`), 60_000)
  })

  test('npm.installed meets a range', async () => {
    await expectChange(stateIn(system, 'npm.installed', { name: 'demo@^1', registry }))
    expect(await system.call('npm.list', 'demo')).toMatchObject({ demo: { version: '1.5.0' } })
  })

  test('npm.installed follows a tag', async () => {
    await installOldest()
    await expectChange(stateIn(system, 'npm.installed', { name: 'demo@latest', registry }))
  })

  test('npm.removed', async () => {
    await installOldest()
    await expectChange(stateIn(system, 'npm.removed', { name: 'demo' }))
  })

  test("npm.bootstrap installs a project's dependencies as its user", async () => {
    await system.write(
      '/home/app/site/package.json',
      JSON.stringify({ dependencies: { demo: `${registry}/demo-1.0.0.tgz` } }),
    )
    await expectChange(stateIn(system, 'npm.bootstrap', { name: '/home/app/site', user: 'app' }))
    expect(await system.sh('stat -c %U /home/app/site/node_modules/demo')).toBe('app')
    await expectNoChange(
      stateIn(system, 'npm.installed', { name: `${registry}/demo-1.0.0.tgz`, dir: '/home/app/site', user: 'app' }),
    )
  })
})

test.each([
  ['pip.installed', 'pkgs'],
  ['virtualenv.managed', 'pip_pkgs'],
  ['npm.installed', 'pkgs'],
])('%s does not report the password in a URL', async (state, key) => {
  const args = { name: '/srv/unmade', [key]: ['https://me:hunter2@127.0.0.1/private.tgz#egg=private'] }
  const { result, comment, changes } = await stateIn(system, state, args).apply({ test: true })
  expect([result, JSON.stringify([comment, changes])]).toEqual([null, expect.not.stringContaining('hunter2')])
})

describe('gem', () => {
  /** RubyGems no longer comes with a command for it. */
  const WRITE_INDEX = `require "rubygems/package"; require "fileutils"; require "zlib"
    specs = Dir["*.gem"].map { |file| Gem::Package.new(file).spec }.sort
    FileUtils.mkdir_p "../quick/Marshal.4.8"
    specs.each { |spec| File.binwrite "../quick/Marshal.4.8/#{spec.full_name}.gemspec.rz", Zlib.deflate(Marshal.dump(spec)) }
    { specs: specs, latest_specs: specs.last(1), prerelease_specs: [] }.each do |name, listed|
      File.binwrite "../#{name}.4.8.gz", Zlib.gzip(Marshal.dump(listed.map { |spec| [spec.name, spec.version, "ruby"] }))
    end`

  beforeAll(() =>
    system.sh(`mkdir -p /srv/gems/gems; cd /srv/gems/gems
      for version in ${VERSIONS.join(' ')}; do
        echo "Gem::Specification.new('demo', '$version') { |s| s.summary = 'demo'; s.authors = ['root'] }" >/tmp/demo.gemspec
        gem build /tmp/demo.gemspec
      done
      ruby -e '${WRITE_INDEX}'
      printf ':sources: []\\n' >/etc/gemrc`),
  )

  test('gem.installed meets a requirement, and gem.removed takes every version', async () => {
    const gem = (version) => stateIn(system, 'gem.installed', { name: 'demo', version, source: 'file:///srv/gems' })
    await expectChange(gem('~> 1.0'))
    await expectChange(gem('2.0.0'))
    expect(await system.call('gem.list', 'demo')).toEqual({ demo: ['2.0.0', '1.5.0'] })
    await expectChange(stateIn(system, 'gem.removed', { name: 'demo' }))
  })
})
