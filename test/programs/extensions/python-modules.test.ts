import { chmodSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { syncExtensions } from '../../../modules/extensions/sync/sync.ts'
import { toPlain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { repr } from '../../../shared/data/values/repr.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { openExtensions } from '../../../states/extensions/open.ts'
import { localMinion } from '../../support/local.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'
import { syncedMinion } from '../../support/synced.ts'

afterEach(() => vi.unstubAllEnvs())

const withModule = (source, more = {}, setup = {}) =>
  syncedMinion({ states: { '_modules/m.py': source, ...more }, ...setup })

test('values keep their types in both directions', async () => {
  const literal =
    "{443: (1,), 80: [1.0, -0.0, inf, 1e+22, 0.1], None: b'\\xff', (1, 'a'): 18446744073709551616, 'é😀\\n': True}"
  const minion = await withModule(`inf = float('inf')\ndef make(): return ${literal}\ndef show(v): return repr(v)`)
  const { value } = await minion.run('m.make')
  expect(repr(value)).toBe(literal)
  expect((await minion.run('m.show', [value])).value).toBe(literal)
})

test('arguments bind to the Python signature', async () => {
  const minion = await withModule(`
from salt.utils.args import clean_kwargs
def f(a, b=2, *rest, c=3, **more): return [a, b, rest, c, clean_kwargs(**more)]
def g(name): pass`)
  expect((await minion.run('m.f', [1])).plain).toEqual([1, 2, [], 3, {}])
  expect((await minion.run('m.f', [1, null, 5], { c: null, z: 0 })).plain).toEqual([1, null, [5], null, { z: 0 }])
  expect((await minion.run('m.g', ['a'], { nmae: 1 })).value).toContain("no argument 'nmae'. Did you mean 'name'?")
})

test('a module sees grains, pillar, opts, its context, _utils and its siblings', async () => {
  const minion = await withModule(
    `
import copy, shared_code
__salt__ = {}
def f():
    __context__['n'] = __context__.get('n', 0) + 1
    return [copy.deepcopy(__grains__)['id'], __pillar__['a'], __opts__['id'], __context__['n'], shared_code.twice(2),
            __utils__['shared_code.twice'](3), __utils__['path.join']('/a', '/b'), __salt__.test.echo('e'),
            'test.ping' in __salt__, 'no.such' in __salt__, __salt__['other.g']()]`,
    { '_utils/shared_code.py': 'def twice(n): return 2 * n', '_modules/other.py': "def g(): return __context__['n']" },
    { pillar: { 'a.sls': 'a: 1' } },
  )
  const context = await minion.context()
  await context.call('m.f')
  expect(await context.call('m.f')).toEqual(['web1', 1, 'web1', 2, 4, 6, '/a/b', 'e', true, false, 2])
})

test('calls go back and forth between the languages, whatever is printed', async () => {
  const minion = await withModule(
    `
import os, sys
def down(n):
    print('', end='{'); os.write(1, b'}'); sys.stdin.read()
    return [n] + __salt__['js.down'](n - 1) if n else []`,
    {
      '_modules/js.js': `import { integer, required } from 'brine-cm'
        export const down = { name: 'js.down', params: { n: required(integer, '') }, run: ({ n }, c) => c.call('m.down', [n]) }`,
    },
  )
  expect((await minion.run('m.down', [4])).plain).toEqual([4, 3, 2, 1])
})

test('calls run at once, each with its own grains', async () => {
  const minion = await withModule(`
import threading
together = threading.Barrier(3)
def f():
    together.wait()
    return __grains__['id']`)
  const context = await minion.context()
  const ids = ['a', 'b', 'c']
  expect(await Promise.all(ids.map((id) => context.derive({ grains: Dict.of({ id }) }).call('m.f')))).toEqual(ids)
})

test('a module may set a signal handler, and reach Brine from a thread of its own', async () => {
  const minion = await withModule(`
import signal
from concurrent.futures import ThreadPoolExecutor
def f():
    signal.signal(signal.SIGALRM, lambda *_: None)
    return list(ThreadPoolExecutor().map(lambda word: __salt__['test.echo'](word), 'ab'))`)
  expect((await minion.run('m.f')).plain).toEqual(['a', 'b'])
})

test('__virtual__ renames, overrides and declines; __func_alias__ renames; imports are not exported', async () => {
  const minion = await syncedMinion({
    states: {
      '_modules/my_test.py': `
from os.path import basename
__virtualname__ = 'test'
__func_alias__ = {'list_': 'list'}
def __virtual__(): return __virtualname__ if __salt__['test.ping']() else False
def ping(): return 'pong'
def list_(): return []`,
      '_modules/zfs.py': "def __virtual__(): return False, 'no pool'\ndef f(): pass",
    },
  })
  expect((await minion.run('test.ping')).value).toBe('pong')
  expect((await minion.run('test.echo', ['a'])).value).toBe('a')
  expect((await minion.run('test.list')).value).toEqual([])
  for (const name of ['test.basename', 'my_test.ping'])
    expect((await minion.run(name)).value).toContain('is not available')
  expect((await minion.run('zfs.f')).value).toContain('_modules/zfs.py declined to load: no pool')
})

test('a module is asked again after the catalog reloads', async () => {
  const folder = scratch()
  const minion = await withModule(`import os\nREADY = os.path.exists('${folder}/ready')\ndef f(): return READY`)
  const context = await minion.context()
  expect(await context.call('m.f')).toBe(false)
  writeFiles(folder, { ready: '' })
  context.environment.functions.reload()
  expect(await context.call('m.f')).toBe(true)
})

test('a function may sync, and finishes on the old code', async () => {
  const minion = await withModule("def f(): return [__salt__['saltutil.sync_modules'](), 'old']")
  writeFiles(minion.states, { '_modules/m.py': "def f(): return 'new'" })
  const context = await minion.context()
  expect(await context.call('m.f')).toEqual([['modules.m'], 'old'])
  expect(await context.call('m.f')).toBe('new')
})

test('loads a package, and a file with CRLF and a byte-order mark', async () => {
  const minion = await withModule('\uFEFFdef f():\r\n    return "é"', {
    '_modules/big/__init__.py': 'from .part import g',
    '_modules/big/part.py': 'def g(): return 1',
  })
  expect([(await minion.run('m.f')).value, (await minion.run('big.g')).value]).toEqual(['é', 1])
})

test.each([
  ['\nimport no_such_package', "_modules/m.py:2: ModuleNotFoundError: No module named 'no_such_package'"],
  ['\nimport salt.cloud', "No module named 'salt.cloud'. Brine supplies only"],
  ['\ndef f(:', '_modules/m.py:2: SyntaxError'],
  [
    'def g(): 1 / 0\ndef f(): g()',
    '_modules/m.py:1: ZeroDivisionError: division by zero\n  1 | def g(): 1 / 0\n  from _modules/m.py:2',
  ],
  ['import salt.exceptions as e\ndef f(): raise e.CommandExecutionError("no")', '_modules/m.py:2: no'],
  ['def f(): __salt__["no.such"]()', "_modules/m.py:1: KeyError: 'no.such'"],
  ['def f(): __salt__["test.echo"]()', "_modules/m.py:1: argument 'text' of test.echo is required"],
  ['def f(): raise SystemExit(3)', '_modules/m.py:1: SystemExit: 3'],
  ['def f(): return object()', 'a value of type object cannot leave Python'],
  ['def f():\n  a = []; a.append(a); return a', 'contains itself'],
])('%j fails with its cause', async (source, message) => {
  const minion = await withModule(source)
  expect(await minion.run('m.f')).toMatchObject({ retcode: 1, value: expect.stringContaining(message) })
})

test("__context__['retcode'] fails the job, and logging reaches the log", async () => {
  const minion = await withModule(`
import logging
def f():
    logging.getLogger(__name__).warning('disk %s', 'full')
    __context__['retcode'] = 4
    return 'done'`)
  expect(await minion.run('m.f')).toMatchObject({ retcode: 4, value: 'done' })
  expect(minion.logged).toContain('warning: disk full')
})

test.each([
  ['os._exit(9)', 'python3 ended unexpectedly (status 9)'],
  ['os.kill(os.getpid(), 9)', 'python3 ended unexpectedly (SIGKILL)'],
  ['os.write(3, b"noise\\n")', 'python3 sent a malformed message'],
])('%s fails that call, and the next gets a new process', async (crash, message) => {
  const context = await (await withModule(`import os\ndef crash(): ${crash}\ndef pid(): return os.getpid()`)).context()
  const first = await context.call('m.pid')
  await expect(context.call('m.crash')).rejects.toThrow(message)
  expect(await context.call('m.pid')).not.toBe(first)
})

test('python3 starts only for a call that may be to Python', async () => {
  const minion = await withModule('def f(): pass')
  const bin = scratch({ python3: '#!/bin/sh\n: > "$0.ran"' })
  chmodSync(join(bin, 'python3'), 0o755)
  const context = await minion.context()
  vi.stubEnv('PATH', bin)
  expect(await context.call('grains.get', ['id'])).toBe('web1')
  expect(existsSync(join(bin, 'python3.ran'))).toBe(false)
  await expect(context.call('m.f')).rejects.toThrow('python3 ended')
  expect(existsSync(join(bin, 'python3.ran'))).toBe(true)
})

test('a missing python3 is named', async () => {
  const context = await (await withModule('def f(): pass')).context()
  vi.stubEnv('PATH', scratch())
  await expect(context.call('m.f')).rejects.toThrow('needs python3, and there is none on the PATH')
})

test("Brine's salt package wins over an installed one", async () => {
  const minion = await withModule('import salt.utils.platform\ndef f(): return salt.utils.platform.is_linux()')
  vi.stubEnv('PYTHONPATH', scratch({ 'salt/__init__.py': 'raise RuntimeError' }))
  expect((await minion.run('m.f')).value).toBe(true)
})

test('each grains file is tried by itself, and may use built-in modules', async () => {
  const minion = await syncedMinion({
    states: {
      '_grains/a.py': 'import no_such_package',
      '_grains/c.py': "def broken(): raise OSError('no rack')",
      '_grains/b.py': `
import salt.modules.cmdmod
__salt__ = {'mine.run': salt.modules.cmdmod._run_quiet}
def site(): return {'site': __salt__['mine.run']('echo ams')}
def tag(grains): return {'tag': grains['site'] + grains['kernel']}`,
    },
  })
  expect(toPlain((await minion.context()).grains)).toMatchObject({ site: 'ams', tag: 'amsLinux' })
  expect(minion.logged.join('\n')).toMatch(/no_such_package.*_grains\/c.py:1: OSError: no rack/s)
})

test('an external pillar gets its configuration as Salt passes it, and close ends the process', async () => {
  const minion = localMinion({
    states: {
      '_pillar/cmdb.py': 'import os\ndef ext_pillar(m, p, *a, **k): return {"got": [m, p, a, k], "pid": os.getpid()}',
    },
  })
  const context = await minion.context()
  const folder = join(minion.root, 'master')
  await syncExtensions(context.files, folder, ['pillar'])
  const extensions = openExtensions({ folder, log: silentLogger, context: () => context })
  const cmdb = await extensions.externalPillar('cmdb')
  const run = async (config) => toPlain(await cmdb('db1', Dict.of({ a: 1 }), config, context))
  expect((await run(Dict.of({ k: 1 }))).got).toEqual(['db1', { a: 1 }, [], { k: 1 }])
  expect((await run([1, 2])).got).toEqual(['db1', { a: 1 }, [1, 2], {}])
  const { got, pid } = await run('x')
  expect(got).toEqual(['db1', { a: 1 }, ['x'], {}])
  await extensions.close()
  expect(existsSync(`/proc/${pid}`)).toBe(false)
})

test('a file for another platform that fails to import leaves the built-in module and its rivals working', async () => {
  const minion = await withModule("def f(): return [__salt__['test.ping'](), 'test.windows' in __salt__]", {
    '_modules/win_test.py': "import winreg\n__virtualname__ = 'test'\ndef windows(): pass",
    '_modules/linux_test.py': "def __virtual__(): return 'test'\ndef linux(): return 1",
  })
  expect((await minion.run('m.f')).value).toEqual([true, false])
  expect((await minion.run('test.linux')).value).toBe(1)
  expect((await minion.run('test.windows')).value).toContain(
    "win_test.py:1: ModuleNotFoundError: No module named 'winreg'",
  )
  expect(minion.logged).toContainEqual(expect.stringContaining('error: cannot load _modules/win_test.py'))
})

test("pillar can call the tree's runners, which reach execution modules through salt.cmd", async () => {
  const minion = localMinion({
    states: {
      '_modules/net.py': "def strip(address): return address.split('/')[0]",
      '_runners/hosts.py': `
def raw(host): return '192.0.2.%d/24' % len(host)
def address(host): return __salt__['salt.cmd']('net.strip', __salt__['hosts.raw'](host))`,
    },
    pillar: { 'a.sls': "address: {{ salt['saltutil.runner']('hosts.address', arg=[grains.id]) }}" },
  })
  expect((await minion.run('pillar.get', ['address'])).value).toBe('192.0.2.4')
})
