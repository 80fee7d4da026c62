import { execFileSync } from 'node:child_process'
import { machine } from 'node:os'
import { expect, test } from 'vitest'
import { choosePackage, DESCRIBE_PLATFORM, parsePlatform } from '../../../../master/automation/minion-package.ts'

const BUILT = [
  'brine-minion_0.9.0-1_amd64.deb',
  'brine-minion_0.10.0-2_amd64.deb',
  'brine-minion_0.10.0-1_amd64.deb',
  'brine-minion_0.10.0~rc.1-3_amd64.deb',
  'brine-minion_0.9.0-1_arm64.deb',
  'brine-minion-0.10.0-10.x86_64.rpm',
  'brine-minion-0.10.0-9.x86_64.rpm',
  'brine-minion-0.10.0-rc.1-linux-x64.tar.gz',
  'brine-minion-0.10.0-linux-x64.tar.gz',
  'brine-minion-0.9.0-linux-arm64.tar.gz',
]

function choose(paths, system, programs) {
  const lines = ['Welcome', `platform: ${system}`, ...programs.map((program) => `program: ${program}`)]
  return choosePackage(paths, parsePlatform(lines.join('\n')))
}

test.each([
  ['x86_64 ubuntu debian', ['apt-get', 'dnf'], 'brine-minion_0.10.0-2_amd64.deb', 'apt-get'],
  ['aarch64 debian', ['apt-get'], 'brine-minion_0.9.0-1_arm64.deb', 'apt-get'],
  ['x86_64 fedora', ['apt-get', 'dnf'], 'brine-minion-0.10.0-10.x86_64.rpm', 'dnf'],
  ['x86_64 openEuler', ['dnf'], 'brine-minion-0.10.0-10.x86_64.rpm', 'dnf'],
  ['x86_64 opensuse-leap suse opensuse', ['dnf', 'zypper'], 'brine-minion-0.10.0-10.x86_64.rpm', 'zypper'],
  ['x86_64 arch', [], 'brine-minion-0.10.0-linux-x64.tar.gz', 'tar'],
  ['aarch64 rocky rhel', ['dnf'], 'brine-minion-0.9.0-linux-arm64.tar.gz', 'tar'],
])('%s with %j gets %s', (system, programs, path, installer) => {
  expect(choose(BUILT, system, programs)).toMatchObject({ path, install: expect.stringContaining(`${installer} `) })
})

test('a name with no architecture serves only the hosts that have none of their own', () => {
  const paths = ['brine/brine-minion.deb', ...BUILT]
  expect(choose(paths, 's390x debian', ['apt-get']).path).toBe('brine/brine-minion.deb')
  expect(choose(paths, 'aarch64 debian', ['apt-get']).path).toBe('brine-minion_0.9.0-1_arm64.deb')
  expect(choose(paths, 's390x rhel', ['dnf'])).toBeUndefined()
})

test('the script describes this host, and other output is an error', () => {
  const output = execFileSync('sh', ['-ec', DESCRIBE_PLATFORM], { encoding: 'utf8' })
  expect(parsePlatform(output).machine).toBe(machine())
  expect(() => parsePlatform('Please log in as the user "ec2-user".')).toThrow('did not say what system')
})
