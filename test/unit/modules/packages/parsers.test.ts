import { expect, test } from 'vitest'
import { parseDisplay } from '../../../../modules/packages/alternatives/backend.ts'
import { dearmor, keyContents } from '../../../../modules/packages/apt/keys.ts'
import { parsePolicy, parseStatus, parseUpdate } from '../../../../modules/packages/apt/parse.ts'
import { formatSourceLine, parseSourceLine } from '../../../../modules/packages/apt/source-line.ts'
import { parseSelections } from '../../../../modules/packages/debconf/backend.ts'
import { parseListing, parseLocks, parseOperations } from '../../../../modules/packages/dnf/parse.ts'
import { parseList } from '../../../../modules/packages/gem/backend.ts'
import { requirementList } from '../../../../modules/packages/python/params.ts'
import { parseRequirement } from '../../../../modules/packages/python/requirement.ts'
import { parsePackages } from '../../../../modules/packages/rpm/rpm.ts'

const plain = (map) => Object.fromEntries(map)

test('dpkg: only a configured package counts as installed', () => {
  const { installed, remnants, holds } = parseStatus(
    `hold ok installed libc6 amd64 2.36-9
install ok triggers-pending libc6 i386 2.36-9
install ok half-configured broken amd64 1.0
deinstall ok config-files gone amd64 2.0
unknown ok not-installed never amd64 
`,
    (name) => name.replace(':amd64', ''),
  )
  expect(plain(installed)).toEqual({ libc6: ['2.36-9'], 'libc6:i386': ['2.36-9'] })
  expect(plain(remnants)).toEqual({ broken: ['1.0'], gone: ['2.0'] })
  expect([...holds]).toEqual(['libc6'])
})

test('apt-cache policy: pins, phased updates and virtual packages', () => {
  const offers = parsePolicy(`curl:
  Installed: 7.88.1-10
  Candidate: 7.88.1-10
  Version table:
     8.5.0-2~bpo12+1 -1 (phased 10%)
        100 file:/srv/apt bookworm-backports/main amd64 Packages
 *** 7.88.1-10 500
       1001 file:/srv/apt bookworm/main amd64 Packages
        100 /var/lib/dpkg/status
awk:
  Installed: (none)
  Candidate: (none)
  Version table:
`)
  expect(plain(offers)).toEqual({ curl: { candidate: '7.88.1-10', versions: ['8.5.0-2~bpo12+1', '7.88.1-10'] } })
})

test('apt-get update: an index that is skipped is not an error', () => {
  const { indexes, unreachable } = parseUpdate(
    'Hit:1 a InRelease\nGet:2 b InRelease [1,234 B]\nIgn:3 c Translation\nIgn:4 d InRelease\nErr:4 d InRelease\n',
  )
  expect([...indexes.values()]).toEqual([null, true, false, false])
  expect(unreachable).toEqual(['d InRelease'])
})

test.each([
  'deb [arch=amd64,arm64 signed-by=/etc/apt/keyrings/a.gpg] https://apt.example.com/debian stable main contrib #why',
  '# deb-src file:/srv/flat ./',
  'deb cdrom:[Debian 12 DVD]/ bookworm main',
])('a source line survives being read and written: %s', (line) => {
  expect(formatSourceLine(parseSourceLine(line))).toBe(line)
})

test('prose is not a source line', () => {
  expect(parseSourceLine('# deb lines go below')).toBeUndefined()
})

test('armored keys, with headers and CRLF, become their bytes', () => {
  const block =
    '-----BEGIN PGP PUBLIC KEY BLOCK-----\r\nComment: x\r\n\r\nmQEC\r\nAw==\r\n=abcd\r\n-----END PGP PUBLIC KEY BLOCK-----\r\n'
  expect(dearmor(Buffer.from(block + block)).toString('hex')).toBe('9901020399010203')
})

test('an armoured key that was saved on Windows is written as apt can read it', () => {
  const clean = '-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmQECAw==\n-----END PGP PUBLIC KEY BLOCK-----\n'
  const saved = Buffer.from(`\ufeff${clean.replaceAll('\n', '\r\n')}`)
  expect(Buffer.from(keyContents(saved, '/etc/apt/keyrings/a.asc')).toString()).toBe(clean)
})

test('rpm: epochs, several kernels, keys and notices', () => {
  const output = `Updating Subscription Management repositories.
package kernel x86_64 (none) 5.14.0-1.el9
package kernel x86_64 0 5.14.0-2.el9
package vim i686 2 8.2-1
package gpg-pubkey (none) (none) 350d275d-627e00a1
package /srv/x is not installed
`
  expect(plain(parsePackages(output, (name) => name.replace('.x86_64', '')))).toEqual({
    kernel: ['5.14.0-1.el9', '5.14.0-2.el9'],
    'vim.i686': ['2:8.2-1'],
  })
})

test('version locks of dnf 4 and dnf 5', () => {
  expect([...parseLocks('vim-common-2:8.2-1.el9.*\n!bad-0:1-1.*\n')]).toEqual(['vim-common'])
  expect([...parseLocks("# Added by 'versionlock add'\nPackage name: vim-common\nevr = 2:9.1-1.fc41\n")]).toEqual([
    'vim-common',
  ])
})

test("Red Hat's alternatives", () => {
  const { automatic, priorities } = parseDisplay(`java - status is auto.
 link currently points to /usr/lib/jvm/17/bin/java
/usr/lib/jvm/17/bin/java - family java-17-openjdk.x86_64 priority 1700
 follower jre: /usr/lib/jvm/17
`)
  expect([automatic, plain(priorities)]).toEqual([true, { '/usr/lib/jvm/17/bin/java': 1700 }])
})

test('debconf: comments, empty answers and continued lines', () => {
  const answers = parseSelections('# a b c\np\tp/empty\tstring\t\np p/list multiselect a,\\\n  b\n')
  expect(answers.map(({ value }) => value)).toEqual(['', 'a, b'])
})

test('gem list', () => {
  expect(plain(parseList('\n*** LOCAL GEMS ***\n\njson (2.7.1 x86_64-linux, default: 2.6.3)\n'))).toEqual({
    json: ['2.7.1', '2.6.3'],
  })
})

test.each([
  ['Zope.Interface >= 5, <6', 'zope-interface', '>= 5, <6'],
  ['celery[redis]==5', 'celery', undefined],
  ['colorama; sys_platform == "win32"', 'colorama', undefined],
  ['git+https://example.com/a.git@v1#egg=My_App', 'my-app', ''],
  ['app @ https://example.com/app.zip', 'app', ''],
  ['app-1.0-py3-none-any.whl', undefined, undefined],
  ['/srv/app', undefined, undefined],
])('the requirement %s', (text, name, specifiers) => {
  expect(parseRequirement(text)).toEqual({ text, name, specifiers })
})

test('commas part requirements, but not their specifiers or extras', () => {
  expect(requirementList.read('a>=1, <2,b[x,y], c')).toEqual(['a>=1, <2', 'b[x,y]', 'c'])
})

test("dnf: a transaction's table, with a wrapped row and a package that is replaced", () => {
  const table = `Dependencies resolved.
================================================================================
 Package          Arch     Version             Repository                  Size
================================================================================
Installing:
 kernel           x86_64   5.14.0-427.el9      baseos                     5.5 M
     replacing  old-kernel.x86_64 4.18-1
Upgrading:
 a-package-with-a-very-long-name
                  noarch   2:1.0-1             appstream                   12 k
Removing dependent packages:
 tool             i686     3-1                 @System                      0  

Transaction Summary
`
  expect(parseOperations(table, (name) => name.replace(/\.(x86_64|noarch)$/, ''))).toEqual([
    { action: 'remove', name: 'old-kernel', version: '4.18-1' },
    { action: 'add', name: 'kernel', version: '5.14.0-427.el9' },
    { action: 'replace', name: 'a-package-with-a-very-long-name', version: '2:1.0-1' },
    { action: 'remove', name: 'tool.i686', version: '3-1' },
  ])
})

test("dnf's listings, where a long name takes a line of its own", () => {
  const output = `Updating Subscription Management repositories.
Available Packages
foo.noarch                               2:1.0-1                         a      
python3.11-a-name-that-is-too-long-for-its-column.x86_64
                                         1.2-3.el9                       appstream
foo.src                                  3-1                             a
Obsoleting Packages
new.noarch                               1-1                             b      
    old.noarch                           1-1                             @System
`
  expect(Object.fromEntries(parseListing(output, (name) => name))).toEqual({
    'foo.noarch': ['2:1.0-1'],
    'python3.11-a-name-that-is-too-long-for-its-column.x86_64': ['1.2-3.el9'],
    'new.noarch': ['1-1'],
  })
})
