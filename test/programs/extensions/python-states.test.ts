import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { localMinion } from '../../support/local.ts'
import { scratch } from '../../support/scratch.ts'

const RESULT = `
def _result(name, result=True, comment='', **changes):
    return {'name': name, 'result': result, 'comment': comment, 'changes': changes}
`

function highstate(module, sls, { states = {}, ...setup } = {}) {
  const tree = { '_states/s.py': module + RESULT, 'top.sls': "base: {'*': [a]}", 'a.sls': sls, ...states }
  const minion = localMinion({ states: tree, ...setup })
  return async (named = {}) => {
    const { plain } = await minion.run('state.apply', [], named)
    return Array.isArray(plain) ? plain : Object.values(plain)
  }
}

test("a state gets its arguments and globals, but not the runner's keywords", async () => {
  const apply = highstate(
    `
def __virtual__(): return 'helper.f' in __salt__
def f(name, size=1, order=None, **more):
    return _result(name, comment=['one', 'two'], got=[name, size, order, more, __env__, __low__['__sls__'],
                   len(__lowstate__), __opts__['test']])`,
    'a: {s.f: [{colour: red}, {order: 5}, {require: [b]}]}\nb: test.nop',
    { states: { '_modules/helper.py': 'def f(): pass' } },
  )
  const got = ['a', 1, 5, { colour: 'red' }, 'base', 'a', 2]
  expect(await apply()).toContainEqual(
    expect.objectContaining({ comment: 'one\ntwo', changes: { got: [...got, false] } }),
  )
  expect(await apply({ test: true })).toContainEqual(expect.objectContaining({ changes: { got: [...got, true] } }))
})

test('__states__ runs a built-in state, which obeys the test option', async () => {
  const path = join(scratch(), 'motd')
  const apply = highstate(
    `
def f(name):
    return __states__['s.inner'](name)
def inner(name):
    asked, __opts__['test'] = __opts__['test'], True
    predicted = __states__['file.managed'](name, contents='never')
    __opts__['test'] = asked
    return dict(__states__['file.managed'](name=name, contents='hi'), comment=str(predicted['result']))`,
    `${path}: s.f`,
  )
  expect(await apply({ test: true })).toMatchObject([{ result: null }])
  expect(existsSync(path)).toBe(false)
  expect(await apply()).toMatchObject([{ result: true, comment: 'None', changes: { diff: 'New file' } }])
  expect(readFileSync(path, 'utf8')).toBe('hi\n')
})

test('mod_watch runs when a watched state changes', async () => {
  const apply = highstate(
    'def f(name): return _result(name)\ndef mod_watch(name, sfun=None, **_): return _result(name, after=sfun)',
    'b: test.succeed_with_changes\na: {s.f: [{watch: [b]}]}',
  )
  expect((await apply())[1].changes).toEqual({ after: 'f' })
})

test.each([
  ['def f(name): return True', 's.f must return a dict (got bool)'],
  ["def f(name): return {'name': name, 'result': True}", 'lacks these keys: changes, comment'],
  ["def f(name): return dict(_result(name), changes='x')", "the 'changes' of s.f must be a dict"],
  ['def f(name, size): pass', "argument 'size' of s.f is required"],
  ['def f(name): return {}[name]', "_states/s.py:1: KeyError: 'a'"],
  ['import os\ndef f(name): os._exit(1)', 'python3 ended unexpectedly'],
  ['import no_such_package', "No module named 'no_such_package'"],
  ["def __virtual__(): return False, 'no pool'", 'no pool'],
])('%j fails its state, and the run goes on', async (module, message) => {
  expect(await highstate(module, 'a: s.f\nb: test.nop')()).toMatchObject([
    { result: false, comment: expect.stringContaining(message) },
    { result: true },
  ])
})

test('#!py renders states and pillar, and template: py renders a file', async () => {
  const path = join(scratch(), 'out')
  const sls = `#!py
import salt.utils.json
def run():
    context = {'from_sls': [__sls__, __env__, __pillar__['n'], salt['test.echo']('e')]}
    return {'${path}': {'file.managed': [{'source': 'salt://t.py'}, {'template': 'py'}, {'context': context}]}}`
  const apply = highstate('', sls, {
    states: { 't.py': "import json\ndef run(): return json.dumps([from_sls, context, pillar, grains['id']])" },
    pillar: { 'p.sls': "#!py\ndef run(): return {'n': len(__grains__['id'])}" },
  })
  expect(await apply()).toMatchObject([{ result: true }])
  const fromSls = ['a', 'base', 4, 'e']
  expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual([fromSls, { from_sls: fromSls }, { n: 4 }, 'web1'])
})

test.each([
  ['#!py\r\ndef run():\r\n    return 1 / 0', 'a.sls:3: ZeroDivisionError'],
  ['#!py\ndef run(:', 'a.sls:2: SyntaxError'],
  ['#!py\n', 'defines no run()'],
])('%j fails to render with its cause', async (sls, message) => {
  expect(await highstate('', sls)()).toEqual([expect.stringContaining(message)])
})

test('a state reads the results so far in __running__', async () => {
  const apply = highstate(
    `def f(name): return _result(name, seen={tag: state['result'] for tag, state in __running__.items()})`,
    'a: test.fail_without_changes\nb: s.f',
  )
  expect((await apply())[1].changes).toEqual({ seen: { 'test_|-a_|-a_|-fail_without_changes': false } })
})

test('the function that a job calls is told of that job, and one that it calls is not', async () => {
  const module = `
def inner(**kwargs): return kwargs
def outer(*args, **kwargs): return [kwargs, __salt__['m.inner']()]`
  const minion = localMinion({ states: { '_modules/m.py': module } })
  await minion.run('saltutil.sync_modules')
  expect((await minion.run('m.outer', [1], { a: 2 })).plain).toEqual([
    expect.objectContaining({
      a: 2,
      __pub_fun: 'm.outer',
      __pub_arg: [1, { a: 2 }],
      __pub_jid: expect.stringMatching(/^\d{20}$/),
    }),
    {},
  ])
})
