import { execFileSync } from 'node:child_process'
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { Command } from '../../../scripts/fleet/processes.ts'
import { json } from '../../support/fleet.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'
import { stored, tarOf } from '../../unit/states/functions/files/make-archive.ts'
import { build, type ClusterStatus, pictureOf } from '../../unit/states/functions/files/sandbox.ts'

/** Stands in for the program, so that no real crontab is touched. */
const CRONTAB = `755 #!/bin/sh
for last; do :; done
if [ "$last" = -l ]; then cat "$0.txt"; else cat > "$0.txt"; fi`

/** `brine-call --local` and a folder for its states, which an SLS calls `D`. */
function host(given: ClusterStatus = {}, tree: ClusterStatus = {}) {
  const [home, root] = [scratch(), scratch()]
  build(root, given)
  build(home, { 'bin/crontab': CRONTAB, 'bin/crontab.txt': '644 ', 'states/': '755' })
  build(join(home, 'states'), tree)
  const options = { id: 'solo', root_dir: home, file_roots: { base: [`${home}/states`] } }
  writeFiles(home, {
    minion: JSON.stringify({ ...options, 'hosts.file': `${root}/hosts`, 'aliases.file': `${root}/aliases` }),
  })

  /** The results by id, in the order in which they ran. */
  async function apply(sls: string) {
    writeFiles(home, { 'states/a.sls': sls.replace(/\bD\//g, `${root}/`).replaceAll('TREE/', `${home}/states/`) })
    const env = { PATH: `${home}/bin:${process.env.PATH}` }
    const ended = await new Command('brine-call', ['-c', home, '--local', '--out=json', 'state.apply', 'a'], {
      env,
    }).ended()
    const results = json(ended).local
    expect(Array.isArray(results), String(results)).toBe(false)
    const inOrder = Object.values(results).sort((a, b) => a.__run_num__ - b.__run_num__)
    return Object.fromEntries(inOrder.map((result) => [result.__id__.replace(root, 'D'), result]))
  }

  /** Every state succeeds, and a second run changes nothing. */
  async function converge(sls: string) {
    const troubles = async (isWrong) =>
      Object.values(await apply(sls))
        .filter(isWrong)
        .map(({ __id__, comment, changes }) => ({ __id__, comment, changes }))
    expect(await troubles(({ result }) => !result)).toEqual([])
    expect(await troubles(({ result, changes }) => !result || Object.keys(changes).length > 0), 'second run').toEqual(
      [],
    )
  }

  return {
    root,
    apply,
    converge,
    read: (path: string) => readFileSync(join(root, path), 'utf8'),
    files: () =>
      Object.keys(pictureOf(root))
        .filter((path) => !path.endsWith('/'))
        .sort(),
    jobs: () => readFileSync(join(home, 'bin/crontab.txt'), 'utf8').split('\n').slice(1, -1),
  }
}

const holding = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, '644 a=1\n']))

describe('clean', () => {
  test.each([
    'file.directory: [name: D/c/, clean: True, watch: [file: own]]',
    'file.recurse: [name: D/alias, source: salt://nothing, include_empty: True, clean: True, watch: [file: own]]',
  ])('keeps what the run manages, however it is named or linked: %s', async (cleaner) => {
    const kept = [
      ...['own', 'later', 'one', 'two', 'dots', 'aliased', 'slot', 'real', 'edited', 'app.ini', 'data.json', 'made'],
      ...['copy', 'origin', 'logs/old', 'site/page', 'tool/app/bin', 'stamp'],
    ].map((path) => `c/${path}`)
    const { converge, files, read } = host(
      {
        ...holding(...kept, 'c/stray', 'c/site/stray', 'c/gone/deep', 'c/own2'),
        'c/data.json': '644 {}',
        'c/pointer': '-> real',
        alias: '-> c',
      },
      { 'site/page': '644 p', 'nothing/': '755', 'a.tar': stored(await tarOf({ 'app/bin': '644 b' })) },
    )
    await converge(`
own: {file.managed: [name: D/c/own, replace: False]}
c: {${cleaner}}
D/c/later: {file.managed: [replace: False, require: [c]]}
many: {file.managed: [names: [D/c/one, D/c/two], replace: False]}
D/c/../c//dots: {file.managed: [replace: False]}
D/alias/aliased: {file.managed: [replace: False]}
slot: {file.managed: [name: '__slot__:salt:test.echo(D/c/slot)', replace: False]}
D/c/pointer: {file.managed: [replace: False]}
D/c/link: {file.symlink: [target: own]}
D/c/edited: {file.replace: [pattern: '1', repl: '2']}
D/c/app.ini: {ini.options_present: [sections: {s: {k: v}}]}
D/c/data.json: {file.serialize: [serializer: json, dataset: {a: 1}, merge_if_exists: True]}
D/c/made: {file.exists: []}
D/c/copy: {file.copy: [source: D/c/origin]}
D/c/logs: {file.directory: []}
D/c/site: {file.recurse: [source: salt://site]}
D/c/tool: {archive.extracted: [source: salt://a.tar]}
once: {cmd.run: [name: 'false', creates: D/c/stamp]}`)
    expect(files()).toEqual([...kept, 'alias', 'c/pointer', 'c/link', 'c/edited.bak'].sort())
    expect([read('c/own'), read('c/later'), read('c/slot'), read('c/real')]).toEqual(Array(4).fill('a=1\n'))
  })

  test('managing the folder itself, or one above it, exempts only what is put there', async () => {
    const { converge, files } = host(holding('x/stray', 'x/sub/stray', 'y/stray', 'z/app/stray', 'z/app/bin'), {
      'one/sub/a': '644 a',
      'two/b': '644 b',
      'up/y/c': '644 c',
      'a.tar': stored(await tarOf({ 'app/bin': '644 b' })),
    })
    await converge(`
d: {file.directory: [name: D/x]}
D/x/sub: {file.directory: []}
one: {file.recurse: [name: D/x, source: salt://one, clean: True, require: [d]]}
two: {file.recurse: [name: D/x, source: salt://two, clean: True]}
up: {file.recurse: [name: D/, source: salt://up]}
D/y: {file.directory: [clean: True, require: [up]]}
D/z: {archive.extracted: [source: salt://a.tar]}
D/z/app: {file.directory: [clean: True]}`)
    expect(files()).toEqual(['x/b', 'x/sub/a', 'y/c', 'z/app/bin'])
  })

  test('an archive cleans around what the run manages', async () => {
    const { converge, files, read } = host(holding('x/app/conf', 'x/app/old', 'x/other', 'y/app/conf', 'y/other'), {
      'a.tar': stored(await tarOf({ 'app/bin': '644 b' })),
    })
    await converge(`
D/x/app: {file.directory: []}
D/x: {archive.extracted: [source: salt://a.tar, clean: True]}
D/y: {archive.extracted: [source: salt://a.tar, clean_parent: True]}
conf: {file.managed: [names: [D/x/app/conf, D/y/app/conf], replace: False]}`)
    expect(files()).toEqual(['x/app/bin', 'x/app/conf', 'x/other', 'y/app/bin', 'y/app/conf'])
    expect([read('x/app/conf'), read('y/app/conf')]).toEqual(['a=1\n', 'a=1\n'])
  })

  test('removes nothing from a folder whose source cannot be listed', async () => {
    const { apply, files } = host(holding('c/site/page', 'c/stray'))
    const results = await apply(`
D/c: {file.directory: [clean: True]}
site: {file.recurse: [name: D/c/site, source: salt://missing]}`)
    expect(results['D/c'].warnings[0]).toContain("what 'site' puts there is not known")
    expect(files()).toEqual(['c/site/page'])
  })

  test('strict options and managed keys leave those of other states', async () => {
    const [own, other, stray] = ['AAAA', 'BBBB', 'CCCC']
    const { converge, read } = host({
      ini: '644 [a]\nstray = 1\n[b]\nstray = 1\n[c]\nstray = 1\n',
      keys: `600 ssh-rsa ${stray} old\n`,
    })
    const file = `user: ${userInfo().username}, config: D/keys`
    await converge(`
more: {ini.options_present: [name: D/ini, sections: {a: {x: 1}, b: {y: 2}}]}
strict: {ini.options_present: [name: D/ini, sections: {a: {z: 3}}, strict: True]}
${other}: {ssh_auth.present: [${file}]}
keys: {ssh_auth.manage: [${file}, ssh_keys: [${own}]]}`)
    expect(read('ini')).toBe('[a]\nx = 1\nz = 3\n\n[b]\ny = 2\n')
    expect(read('keys').match(/[A-C]{4}/g)).toEqual([other, own])
  })

  test('names that are not UTF-8 are cleaned, copied, unpacked and given their mode', async () => {
    const { root, converge } = host({ 'c/': '755', 'from/': '755' })
    const latin1 = (path: string) => Buffer.from(join(root, path), 'latin1')
    for (const folder of ['c/caf\xe9', 'from/caf\xe9']) {
      mkdirSync(latin1(folder))
      writeFileSync(latin1(`${folder}/\xe9t\xe9`), 'summer')
    }
    writeFileSync(join(root, 'from/été'), '')
    execFileSync('tar', ['-cf', 'a.tar', 'from'], { cwd: root })
    await converge(`
D/x: {archive.extracted: [source: D/a.tar]}
D/c: {file.directory: [clean: True]}
D/to: {file.copy: [source: D/from]}
D/from: {file.directory: [dir_mode: 700, file_mode: 600, recurse: [mode]]}`)
    expect(readFileSync(latin1('x/from/caf\xe9/\xe9t\xe9'), 'utf8')).toBe('summer')
    expect(existsSync(join(root, 'x/from/été'))).toBe(true)
    expect(readdirSync(join(root, 'c'))).toEqual([])
    expect(readFileSync(latin1('to/caf\xe9/\xe9t\xe9'), 'utf8')).toBe('summer')
    expect(execFileSync('find', [join(root, 'from'), '-path', '*/caf*', '-printf', '%m '], { encoding: 'utf8' })).toBe(
      '700 600 ',
    )
  })
})

test('nothing is made from itself', async () => {
  const given = { t: '644 {{ 1 }}\n', link: '-> t', here: '-> .', 'dir/in': '644 x' }
  const { root, apply } = host(given, { own: '644 {{ 1 }}\n', 'many/t': '644 {{ 1 }}\n' })
  const before = pictureOf(root)
  const { plain, ...results } = await apply(`
same: {file.managed: [name: D/t, source: D/t, template: jinja]}
url: {file.managed: [name: D/here/t, source: 'file://D/t', template: jinja]}
to link: {file.managed: [name: D/link, source: D/t, template: jinja]}
from link: {file.managed: [name: D/t, source: D/link, template: jinja]}
in the tree: {file.managed: [name: TREE/own, source: salt://own, template: jinja]}
whole folder: {file.recurse: [name: TREE/many, source: salt://many, template: jinja]}
append: {file.append: [name: D/t, source: D/t]}
block: {file.blockreplace: [name: D/t, source: D/link, append_if_not_found: True]}
rename: {file.rename: [name: D/t, source: D/link, force: True]}
loop: {file.symlink: [name: D/t, target: link, force: True]}
inside: {file.symlink: [name: D/dir, target: D/dir/in, force: True]}
plain: {file.managed: [name: D/t, source: D/t]}`)
  for (const [id, { result, comment }] of Object.entries(results))
    expect([id, result, comment]).toEqual([
      id,
      false,
      expect.stringMatching(/same as destination|inside the other|own target/),
    ])
  expect(plain.result).toBe(true)
  expect(pictureOf(root)).toEqual(before)
})

describe('edits', () => {
  const block = (name: string, more = '') =>
    `'${name}': {file.blockreplace: [name: D/f, marker_start: '# START ${name}', marker_end: '# END ${name}', content: 'for ${name}', append_if_not_found: True${more}]}\n`

  test('blocks whose markers begin alike stay apart, in one run or in several', async () => {
    const names = ['site10', 'site1.example', 'site1 replica', 'site1']
    const wanted = names.map((name) => `# START ${name}\nfor ${name}\n# END ${name}\n`).join('')
    const [together, apart] = [host({ f: '644 ' }), host({ f: '644 ' })]
    await together.converge(names.map((name) => block(name)).join(''))
    await apart.apply(
      names
        .slice(0, -1)
        .map((name) => block(name))
        .join(''),
    )
    await apart.converge(block('site1'))
    expect([together.read('f'), apart.read('f')]).toEqual([wanted, wanted])
  })

  test('each reaches its result in one run, and leaves its neighbours', async () => {
    const { root, converge, read } = host({
      lines: '644 top\nallow host10\nallow host1\n',
      added: '644 a=10\nports 123\n',
      replaced: '644 Port 22\n[main]\n',
      keys: '644 a = 1\nab=1\n',
      m4: '644 dnl define(a)\n#b\n',
      wg: '644 [Peer]\nKey = a\n\n[Peer]\nKey = b\n\n[Interface] # ours\nPort = 1\n',
      json: '644 {"80": "a"}',
      hosts: '644 10.0.0.1 a # first\n10.0.0.1 b # second\n10.0.0.9 db\n',
      aliases: '644 root: ada\nall: a,\n# and\n  b\n',
      fstab: '644 /dev/sdb /a ext4 ro 0 0\n/dev/sdb /b ext4 ro 0 0\n/dev/old /c ext4 ro 0 0\n',
      linked: '644 a long line\n',
    })
    linkSync(join(root, 'linked'), join(root, 'twin'))
    const fstab = (device, point, type) =>
      `${point}: {mount.fstab_present: [name: ${device}, fs_file: ${point}, fs_vfstype: ${type}, fs_mntops: rw, config: D/fstab, mount: False]}`
    await converge(`
{% for each in ['1', '2'] %}
end{{ each }}: {file.line: [name: D/lines, mode: insert, location: end, content: last{{ each }}]}
after{{ each }}: {file.line: [name: D/lines, mode: ensure, after: top, content: top{{ each }}]}
db{{ each }}: {host.present: [name: db, ip: 10.0.1.{{ each }}, clean: True]}
{% endfor %}
delete: {file.line: [name: D/lines, mode: delete, content: allow host1]}
exact: {file.append: [name: D/added, text: a=1, ignore_whitespace: False]}
spaced: {file.append: [name: D/added, text: ports 1 23]}
port: {file.replace: [name: D/replaced, pattern: Port 22, repl: Port 2222]}
section: {file.replace: [name: D/replaced, pattern: '^\\[main\\]$', repl: '[main]\\nk=v']}
keys: {file.keyvalue: [name: D/keys, key_values: {a: 2, x=y: 3}, append_if_not_found: True]}
uncomment: {file.uncomment: [name: D/m4, regex: define, char: 'dnl ']}
comment: {file.comment: [name: D/m4, regex: '^a|^b']}
wg: {ini.options_present: [name: D/wg, sections: {Interface: {Port: 2, Up: "a\\nb"}}]}
json: {file.serialize: [name: D/json, serializer: json, dataset: {80: b}, merge_if_exists: True]}
all: {alias.absent: []}
linked: {file.replace: [name: D/linked, pattern: a long line, repl: short]}
${fstab('/dev/sdb', '/a', 'ext4')}
${fstab('/dev/new', '/c', 'ext4')}
${fstab('overlay', '/d', 'overlay')}
${fstab('overlay', '/e', 'overlay')}`)
    expect(read('lines')).toBe('top\ntop2\ntop1\nallow host10\nlast1\nlast2\n')
    expect(read('added')).toBe('a=10\nports 123\na=1\nports 1 23\n')
    expect(read('replaced')).toBe('Port 2222\n[main]\nk=v\n')
    expect(read('keys')).toBe('a=2\nab=1\nx=y=3\n')
    expect(read('m4')).toBe('define(a)\n#b\n')
    expect(read('wg')).toBe('[Peer]\nKey = a\n\n[Peer]\nKey = b\n\n[Interface] # ours\nPort = 2\nUp = a\n\tb\n')
    expect(read('json').match(/"80".*/g)).toEqual(['"80": "b"'])
    expect(read('hosts')).toBe('10.0.0.1\t\ta b\t\t# first; second\n10.0.1.1\t\tdb\n10.0.1.2\t\tdb\n')
    expect(read('aliases')).toBe('root: ada\n')
    expect(read('twin')).toBe('short\n')
    expect(read('fstab').replace(/\s+/g, ' ')).toBe(
      '/dev/sdb /a ext4 rw 0 0 /dev/sdb /b ext4 ro 0 0 /dev/new /c ext4 rw 0 0 overlay /d overlay rw 0 0 overlay /e overlay rw 0 0 ',
    )
  })

  test('one that could never be found again is refused, and one that goes on matching says so', async () => {
    const { apply, read } = host({ f: '644 a=1\n', g: '644 x x\n' })
    const { partial, ...results } = await apply(`
block: {file.blockreplace: [name: D/f, marker_start: '# A', marker_end: '# Z', content: '# Z', append_if_not_found: True]}
key: {file.keyvalue: [name: D/f, key: a, value: "1\\n2"]}
ini: {ini.options_present: [name: D/f, sections: {s: {'a=b': 1}}]}
partial: {file.replace: [name: D/g, pattern: x, repl: z, count: 1]}`)
    expect(Object.values(results).map(({ result }) => result)).toEqual([false, false, false])
    expect(read('f')).toBe('a=1\n')
    expect(partial.warnings[0]).toContain('the next run will change the file again')
  })

  test('a replacement that adds to its own match adds once', async () => {
    const { converge, read } = host({ f: '644 x="a"\ny="a"\nswap\nport=80\n' })
    await converge(`
after: {file.replace: [name: D/f, pattern: '^(x=".*)"', repl: '\\1 b"']}
before: {file.replace: [name: D/f, pattern: '^y="(.*)"', repl: 'y="b \\1"']}
comment: {file.replace: [name: D/f, pattern: '^(.*swap.*)$', repl: '#\\1']}
doubled: {file.replace: [name: D/f, pattern: '^(port=80)$', repl: '\\g<1>80']}`)
    expect(read('f')).toBe('x="a b"\ny="b a"\n#swap\nport=8080\n')
  })
})

describe('a cron job', () => {
  const job = (id: string, more: string) =>
    `${id}: {cron.present: [name: backup, user: ${userInfo().username}, ${more}]}\n`

  test('stays one job when its identifier comes or goes', async () => {
    const { apply, converge, jobs } = host()
    await apply(job('a', 'hour: 3'))
    await converge(job('a', 'hour: 3, identifier: nightly'))
    expect(jobs()).toEqual(['# SALT_CRON_IDENTIFIER:nightly', '* 3 * * * backup'])
    await apply(job('a', 'hour: 3'))
    expect(jobs()).toEqual(['# SALT_CRON_IDENTIFIER:backup', '* 3 * * * backup'])
    await apply(job('a', "special: '@daily', identifier: daily"))
    expect(jobs()).toEqual(['# SALT_CRON_IDENTIFIER:daily', '@daily backup'])
  })

  test('is one for two states of a run only if their schedules agree', async () => {
    const { converge, jobs } = host()
    await converge(
      job('a', 'hour: 3') + job('b', 'hour: 4, identifier: early') + job('c', 'hour: 3, identifier: nightly'),
    )
    expect(jobs().filter((line) => !line.startsWith('#'))).toEqual(['* 4 * * * backup', '* 3 * * * backup'])
  })
})

test('a prereq waits for no state that has to wait for it', async () => {
  const results = await host().apply(`
a: {cmd.run: [name: 'true', prereq: [b]]}
b: {cmd.run: [name: 'true', require_in: [c]]}
c: {cmd.run: [name: 'true', prereq_in: [a]]}
stop: {test.succeed_with_changes: [prereq: [deploy]]}
drain: {test.succeed_with_changes: [require: [stop]]}
deploy: {test.succeed_with_changes: [onchanges: [drain]]}`)
  expect(Object.keys(results)).toEqual(['a', 'b', 'c', 'stop', 'drain', 'deploy'])
  for (const { result, changes } of Object.values(results))
    expect([result, Object.keys(changes).length > 0]).toEqual([true, true])
})

test('arguments that are empty, off or ignored are left out', async () => {
  const { root, apply, read } = host({ f: '644 a\nb\n', kept: '644 mine', g: '644 ' })
  const results = await apply(`
line: {file.line: [name: D/f, mode: replace, match: a, content: c, location: nowhere, before: False]}
mode: {file.managed: [name: D/new, contents: x, mode: '', encoding: False, context: '', attrs: False, selinux: {}]}
kept: {file.managed: [name: D/kept, contents: x, replace: null]}
folder: {file.directory: [name: D/d, dir_mode: '', max_depth: False, makedirs: []]}
link: {file.symlink: [name: D/g, target: f, force: True, backupname: False]}
timeout: {cmd.run: [name: touch D/ran, timeout: False, cwd: '', runas: False, onlyif: 'true']}
conditions: {file.touch: [name: D/touched, unless: [{}], onlyif: {}, creates: '', onfail: '', retry: {}]}`)
  for (const { __id__, result, comment } of Object.values(results)) expect(result, `${__id__}: ${comment}`).toBe(true)
  expect([read('f'), read('new'), read('kept')]).toEqual(['c\nb\n', 'x\n', 'mine'])
  expect(['ran', 'touched', 'd', 'False'].map((name) => existsSync(join(root, name)))).toEqual([
    true,
    true,
    true,
    false,
  ])
})
