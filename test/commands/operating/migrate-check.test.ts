import { chmodSync, existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { pack } from '../../../master/transports/salt/wire/msgpack.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import { saltInstallation } from '../../support/salt-installation.ts'
import { writeFiles } from '../../support/scratch.ts'

const topOf = (...names: string[]) => `base: {'*': [${names.join(', ')}]}`

test('a sound installation passes', () => {
  const files = { 'salt/top.sls': topOf('vim'), 'salt/vim.sls': 'vim: pkg.installed' }
  const { status, stdout } = saltInstallation({ minions: { web1: {}, web2: {} }, files }).run()
  expect([status, stdout]).toEqual([0, 'The master can be swapped.\n2 minions can be swapped: web1, web2\n'])
})

test('every gap is listed at once, worst first, with its line and its minions, and then the answer', () => {
  const installation = saltInstallation({
    master: `timeout: soon
order_masters: True
zmq_filtering: True
reactor:
  - 'salt/auth': [salt://events/auth.sls]
schedule:
  tidy: {function: nosuch.runner, hours: 1}`,
    minions: {
      db1: { role: 'db' },
      gentoo: { os_family: 'Gentoo' },
      old: { saltversion: '3005.1' },
      quiet: null,
      web1: {},
      win: { kernel: 'Windows' },
    },
    files: {
      'pillar/top.sls': "base: {'db*': [jobs]}",
      'pillar/jobs.sls': 'schedule:\n  scrub:\n    function: zpool.scrub\n    hours: 1',
      'salt/top.sls': topOf('common'),
      'salt/common.sls': `vim: pkg.installed
{% if grains.get('role') == 'db' %}
tank:
  zpool.present:
    - layout: [sda]
{% elif grains.os == 'Haiku' %}
tank: zfs.volume_present
{% endif %}`,
      'salt/by-hand.sls': '/x:\n  file.managed:\n    - source: s3://bucket/x',
      'salt/events/auth.sls': "a:\n  wheel.config.apply:\n    - key: {{ data['id'] }}\nb:\n  runner.manage.up: []",
      'salt/orch/all.sls': 'both:\n  salt.parallel_runners:\n    - runners: {}',
    },
  })
  const { status, gaps, master, minions, details } = installation.check()
  const everyone = 'db1,gentoo,old,web1,win'
  expect(gaps).toEqual([
    `stops_master etc/salt/master:1 ${everyone}`,
    `stops_master etc/salt/master:2 ${everyone}`,
    'stops_master old',
    'stops_master salt/events/auth.sls:2',
    'stops_master salt/orch/all.sls:2',
    'stops_minions win',
    'stops_minions salt/common.sls:1 gentoo',
    'needs_salt_python pillar/jobs.sls:2 db1',
    'needs_salt_python salt/common.sls:4 db1',
    'needs_salt_python etc/salt/master:7',
    'unverified var/cache/salt/master quiet',
    'unreached salt/by-hand.sls:3',
    'unreached salt/common.sls:7',
    'note etc/salt/master:3',
  ])
  expect(details.find(({ line }) => line === 4)).toMatchObject({
    lacks: { kind: 'state', name: 'zpool.present' },
    advice: expect.stringContaining('Keep Salt installed'),
  })
  expect({ status, master, minions }).toEqual({
    status: 1,
    master: 'blocked',
    minions: { ready: ['old', 'web1'], needs_salt_python: ['db1'], unverified: ['quiet'], blocked: ['gentoo', 'win'] },
  })
  expect(installation.run().stdout).toMatch(
    /^Stops the swap of the master\n.*\nThe master cannot be swapped yet.\nGoing by.* 2 gaps above:\n2 minions can be swapped: old, web1\n.*gentoo, win\n$/s,
  )
})

test('nothing of the trees is run, and nothing is left behind', () => {
  const touch = (name: string) => `salt['cmd.run']('touch ROOT/${name}')`
  const installation = saltInstallation({
    master: 'ext_pillar: [cmd_yaml: touch ROOT/external]\nmaster_tops: {ext_nodes: touch ROOT/tops}',
    cachedPillar: { external: 'value' },
    files: {
      'pillar/top.sls': topOf('runs', 'secret'),
      'pillar/runs.sls': `a: {{ ${touch('pillar-ran')} }}\nb: {{ salt['slsutil.renderer'](string="{{ ${touch('nested')} }}") }}`,
      'pillar/secret.sls': '#!yaml|gpg\nkey: |\n  -----BEGIN PGP MESSAGE-----\n  x\n  -----END PGP MESSAGE-----',
      'salt/top.sls': `{% do ${touch('top')} %}${topOf('a')}`,
      'salt/a.sls': `{% set words = ${touch('state')}.split() %}
{% do salt['file.write']('ROOT/written', pillar.external) %}
touch ROOT/applied: {cmd.run: [unless: touch ROOT/condition]}
call: {module.run: [cmd.run: [touch ROOT/called]]}
ROOT/managed: {file.managed: [source: salt://t, template: jinja]}`,
      'salt/t': `{{ ${touch('template')} }}`,
    },
  })
  const before = installation.snapshot()
  expect(installation.check()).toMatchObject({
    status: 3,
    gaps: ['unverified etc/salt/master:2 web1', 'note etc/salt/master:1'],
  })
  expect(installation.snapshot()).toEqual(before)
})

test('a file that cannot be rendered without the host is unverified, and its text is still checked', () => {
  const files = {
    'salt/top.sls': topOf('a'),
    'salt/a.sls': "include: [b]\n{{ salt['cmd.run']('nproc') * 2 }}: test.nop",
    'salt/b.sls': 'tank: zpool.present',
  }
  expect(saltInstallation({ files }).check()).toMatchObject({
    status: 3,
    gaps: ['needs_salt_python salt/b.sls:1 web1', 'unverified salt/a.sls:2 web1'],
    minions: { unverified: ['web1'] },
    keep_salt_on: ['web1'],
  })
})

test('pillar that does not render stops the master, file by file, and the states are checked all the same', () => {
  const installation = saltInstallation({
    cachedPillar: { port: 80 },
    files: {
      'pillar/top.sls': topOf('one', 'two', 'three'),
      'pillar/one.sls': 'password: hunter2\nport: {{ nope }}',
      'pillar/two.sls': 'password: *hunter2',
      'pillar/three.sls': "pools: {{ salt['zpool.list']() }}",
      'salt/top.sls': topOf('a'),
      'salt/a.sls': 'port{{ pillar.port }}: test.nop\nx: cmd.rum',
    },
  })
  const { gaps, details } = installation.check()
  expect(gaps).toEqual([
    'stops_master pillar/one.sls:2 web1',
    'stops_master pillar/two.sls:1 web1',
    'stops_minions salt/a.sls:2 web1',
    'needs_salt_python pillar/three.sls:1 web1',
  ])
  expect(JSON.stringify(details)).not.toContain('hunter2')
})

test("what needs Salt's Python is open until that is asked, and stops a minion where it is turned off", () => {
  const installation = saltInstallation({
    files: { 'salt/top.sls': topOf('a'), 'salt/a.sls': '#!mako|yaml\nx: test.nop' },
  })
  expect(installation.check()).toMatchObject({ status: 3, gaps: ['needs_salt_python salt/a.sls:1 web1'] })
  expect(installation.check('salt_python=False')).toMatchObject({
    status: 1,
    gaps: ['stops_minions salt/a.sls:1 web1'],
  })
})

test('a salt_python in a file that anyone could have written is not run', () => {
  const { root, check } = saltInstallation({
    master: 'salt_python: ROOT/planted',
    files: { planted: '#!/bin/sh\ntouch ROOT/ran', 'salt/top.sls': topOf('a'), 'salt/a.sls': 'x: zpool.present' },
  })
  chmodSync(join(root, 'planted'), 0o755)
  chmodSync(join(root, 'etc/salt/master'), 0o666)
  expect([check().salt_python, existsSync(join(root, 'ran'))]).toEqual([null, false])
})

test("the master's own minion is checked with its files, and the cache of Salt 3008 is read", () => {
  const { root, check } = saltInstallation({
    minions: { own: null, web1: {} },
    files: { 'etc/salt/minion': 'id: own\nuser: salt\nsudo_user: ops\nbeacons:\n  glxinfo: []' },
  })
  writeFiles(root, { 'var/cache/salt/master/grains/own.p': pack(fromPlain({ kernel: 'Linux' })) })
  expect(check().gaps).toEqual(['stops_minions etc/salt/minion:3 own', 'needs_salt_python etc/salt/minion:5 own'])
})

test("no minion known is no pass, and a folder that is not Salt's is an error", () => {
  const { check, run, root } = saltInstallation({ minions: {} })
  expect(check()).toMatchObject({ status: 3, master: 'unverified', gaps: ['unverified var/cache/salt/master'] })
  expect(run(`config=${root}/salt`)).toMatchObject({ status: 1, stderr: expect.stringContaining('no configuration') })
})

test('a master need have no pillar tree, and a state tree that is missing is no pass', () => {
  const { root, check } = saltInstallation({ files: { 'salt/top.sls': topOf('a'), 'salt/a.sls': 'a: test.nop' } })
  writeFiles(root, { 'etc/salt/master': `root_dir: ${root}\nfile_roots: {base: [${root}/salt]}` })
  expect(check()).toMatchObject({ status: 0, gaps: [] })
  rmSync(join(root, 'salt'), { recursive: true })
  expect(check()).toMatchObject({ status: 3, master: 'unverified', minions: { unverified: ['web1'] } })
})

test('an sdb:// URL is not looked up, and its profile and driver are checked', () => {
  const master = `timeout: sdb://here/TIMEOUT
mysql.user: sdb://nowhere/user
mysql.pass: sdb://ring/password
mysql.host: sdb://here/HOST
here: {driver: env}
ring: {driver: keyring}`
  expect(saltInstallation({ master }).check().gaps).toEqual([
    'stops_master etc/salt/master:2 web1',
    'needs_salt_python etc/salt/master:3 web1',
    'unverified etc/salt/master:1 web1',
  ])
})

test.each(['ROOT/etc/salt/master', 'http://127.0.0.1:1/motd'])('%s is not read in place of the minion', (source) => {
  const files = { 'salt/top.sls': topOf('a'), 'salt/a.sls': `{% do salt['cp.get_file_str']('${source}') %}` }
  const { gaps, details } = saltInstallation({ files }).check()
  expect(gaps).toEqual(['unverified salt/a.sls:1 web1'])
  expect(details[0].problem).toContain('a file outside the tree')
})
