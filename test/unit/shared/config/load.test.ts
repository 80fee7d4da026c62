import { chmodSync } from 'node:fs'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { loadConfig } from '../../../../shared/config/load.ts'
import { toPlain } from '../../../../shared/data/values/convert.ts'
import { type Files, scratch } from '../../../support/scratch.ts'

const load = (files: Files) => loadConfig(scratch(files), 'minion')

test('drop-in files replace whole options of the main file, and includes those of both', () => {
  const { opts } = load({
    minion: 'id: a\ngrains: {x: 1, y: 1}\nnodegroups: {main: a}\ninclude: extra/*',
    'minion.d/2.conf': 'id: c\nnodegroups: {dropIn: b}',
    'minion.d/1.conf': 'id: b\ngrains: {y: 2}',
    'minion.d/ignored.bak': 'id: z',
    'extra/more': 'nodegroups: {included: c}\ninclude: ../minion',
  })
  expect(['id', 'grains', 'nodegroups', 'master_port'].map((name) => toPlain(opts.get(name) ?? null))).toEqual([
    'c',
    { y: 2 },
    { included: 'c' },
    4606,
  ])
})

test("drop-in files add to each other's dicts and lists, but not to an entry of the schedule", () => {
  const files = {
    'master.d/1.conf': 'reactor: [{a: /a.sls}]\nfile_roots: {base: [/a]}\nschedule: {x: {hours: 1}, y: {hours: 2}}',
    'master.d/2.conf': 'reactor: [{b: /b.sls}]\nfile_roots: {base: [/a, /b], dev: [/d]}\nschedule: {x: {days: 1}}',
  }
  expect(toPlain(loadConfig(scratch(files), 'master').settings)).toEqual({
    reactor: [{ a: '/a.sls' }, { b: '/b.sls' }],
    file_roots: { base: ['/a', '/b'], dev: ['/d'] },
    schedule: { x: { days: 1 }, y: { hours: 2 } },
  })
})

test('an error in a merged option names every file that set it', () => {
  const files = { 'minion.d/1.conf': 'fileserver_backend: [svnfs]', 'minion.d/2.conf': 'fileserver_backend: [roots]' }
  expect(() => load(files)).toThrow(/1\.conf, .*2\.conf: option 'fileserver_backend' .* 'roots' and 'gitfs'/)
})

test('an include may start with ~, and draws a warning if it matches no file', () => {
  vi.stubEnv('HOME', scratch({ mine: 'id: home' }))
  onTestFinished(() => void vi.unstubAllEnvs())
  const { opts, warnings } = load({ minion: 'include: [~/mine, gone, none/*.conf]' })
  expect(opts.get('id')).toBe('home')
  expect(warnings).toEqual([
    expect.stringMatching(/\/gone, which matches no file/),
    expect.stringMatching(/\/none\/\*\.conf, which matches no file/),
  ])
})

test('CRLF, a byte-order mark and no final newline change nothing', () => {
  expect(toPlain(load({ minion: '\ufeffid: wéb\r\ngrains:\r\n  a: b' }).settings)).toEqual({
    id: 'wéb',
    grains: { a: 'b' },
  })
})

test('root_dir moves every data folder', () => {
  const { opts } = load({ minion: 'root_dir: /tmp/r\ncachedir: /c\npki_dir: /tmp/r/pki' })
  expect(toPlain(opts)).toMatchObject({
    cachedir: '/tmp/r/c',
    pki_dir: '/tmp/r/pki',
    data_dir: '/tmp/r/var/lib/brine/minion',
  })
})

test('an option that Brine does not use draws one warning, and stays readable', () => {
  const { opts, warnings } = load({ minion: 'master_prot: 1\nmysql.host: db\ndisable_modules: []' })
  expect(warnings).toEqual([
    expect.stringMatching(/minion: option 'master_prot' is not used by Brine. Did you mean 'master_port'\?/),
    expect.stringMatching(/'disable_modules' is not used/),
  ])
  expect(opts.get('mysql.host')).toBe('db')
})

test.each([
  ['disable_modules: [cmd]', /option 'disable_modules' is not supported/],
  ['master_port: 70000', /option 'master_port' must be a port number/],
  ['a: 1\n b: 2', /minion:2: /],
  ['- a', /must hold 'name: value' lines/],
  [Buffer.from('\ufeffid: a', 'utf16le'), /is not UTF-8 text/],
])('%j is refused', (minion, cause) => {
  expect(() => load({ minion })).toThrow(cause)
})

test('a file that anyone can write is not trusted', () => {
  const folder = scratch({ minion: 'id: a' })
  chmodSync(join(folder, 'minion'), 0o666)
  expect(() => loadConfig(folder, 'minion')).toThrow('anyone can write')
})

test('`user` is whoever runs Brine, since trees read it to find a home folder', () => {
  expect(load({ minion: '' }).opts.get('user')).toBe(userInfo().username)
  expect(load({ minion: 'user: deploy' }).opts.get('user')).toBe('deploy')
})
