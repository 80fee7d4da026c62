// The minion's package is chosen and installed as `manage.bootstrap` and `migrate.minions` do it, by the installers that
// the host suite lacks.
import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { choosePackage, DESCRIBE_PLATFORM, MINION_BIN, parsePlatform } from '../../master/automation/minion-package.ts'
import { buildPackages } from '../host/packaging/build.ts'
import { LEAP, passFor, ROCKY } from '../host/packaging/rpm-system.ts'
import { IMAGE_BUILD_LIMIT_MS, System } from '../host/system/system.ts'

const built = mkdtempSync(join(tmpdir(), 'brine-packages-'))
const UNREACHABLE = '[gone]\nname=gone\nenabled=1\nbaseurl=file:///no/such/folder\n'

beforeAll(async () => {
  chmodSync(built, 0o755)
  await buildPackages('--out', built, '--role', 'minion', '--format', 'rpm', 'tar')
}, IMAGE_BUILD_LIMIT_MS)
afterAll(() => rmSync(built, { recursive: true }))

test.each([
  ['dnf', ROCKY, 'true', '.rpm'],
  ['zypper', LEAP, 'true', '.rpm'],
  ['tar', 'ID=arch\n', 'rm /usr/bin/{dnf,zypper}', '.tar.gz'],
])(
  '%s installs the minion, with no repository in reach',
  { timeout: IMAGE_BUILD_LIMIT_MS },
  async (installer, osRelease, prepare, ending) => {
    const system = new System()
    onTestFinished(() => system.shutDown())
    await system.boot([built])
    await passFor(system, osRelease)
    await system.sh(`rpm --install /tmp/base.rpm; rm /usr/local/bin/brine-call; ln -sf dnf5 /usr/bin/dnf; ${prepare}`)
    for (const folder of ['/etc/yum.repos.d', '/etc/zypp/repos.d'])
      await system.write(`${folder}/gone.repo`, UNREACHABLE)

    const { stdout } = await system.run(['sh', '-ec', DESCRIBE_PLATFORM])
    const chosen = choosePackage(readdirSync(built), parsePlatform(stdout))
    expect(chosen).toMatchObject({ ending, install: expect.stringContaining(`${installer} -`) })
    const installed = await system.run(['sh', '-ec', chosen.install, 'sh', join(built, chosen.path)])
    expect(installed.status, installed.stdout + installed.stderr).toBe(0)
    expect(await system.sh(`${MINION_BIN}/brine-call --local test.ping --out=txt`)).toBe('local: True')
  },
)
