import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratch } from '../../../support/scratch.ts'
import { apply, minionWith } from '../tree.ts'

const B = { states: { 'b.sls': 'b: test.succeed_with_changes' } }

test("a result has Salt's shape", async () => {
  expect((await apply('x: {test.succeed_with_changes: [name: n1]}')).plain).toEqual({
    'test_|-x_|-n1_|-succeed_with_changes': {
      name: 'n1',
      changes: { testing: { old: 'Unchanged', new: 'Something pretended to change' } },
      result: true,
      comment: 'Success!',
      __sls__: 'a',
      __run_num__: 0,
      start_time: expect.stringMatching(/^\d\d:\d\d:\d\d\.\d{6}$/),
      duration: expect.any(Number),
      __id__: 'x',
    },
  })
})

test('states come from the top file, from names, or from another top file', async () => {
  const minion = minionWith('a: test.nop', { states: { ...B.states, 'other.sls': "base: {'*': [b]}" } })
  expect((await minion.call('state.apply')).order).toEqual(['a'])
  expect((await minion.call('state.highstate')).order).toEqual(['a'])
  expect((await minion.call('state.sls', ['b, a'])).order).toEqual(['b', 'a'])
  expect((await minion.call('state.apply', [['a', 'b']], { terse: true })).order).toEqual(['b'])
  expect((await minion.call('state.top', ['other.sls'])).order).toEqual(['b'])
  expect((await minion.call('state.apply', ['a,b'], { exclude: 'a' })).order).toEqual(['b'])
  expect((await minion.call('state.apply', ['a,b'], { exclude: [{ id: 'b' }] })).order).toEqual(['a'])
})

test('nothing to apply is a failure', async () => {
  const minion = minionWith('', { states: { 'top.sls': "base: {'db*': [a]}" } })
  expect(await minion.run('state.apply')).toMatchObject({
    retcode: 2,
    plain: { 'no_|-states_|-states_|-None': { result: false } },
  })
  expect(await minion.run('state.apply', ['web'])).toMatchObject({
    retcode: 1,
    plain: ["No matching sls found for 'web' in env 'base'"],
  })
  expect(await minion.run('state.apply', [''])).toMatchObject({
    retcode: 1,
    plain: expect.stringContaining('empty list'),
  })
})

test('a dry run is asked for by argument, by function or by option, and templates see it', async () => {
  const sls = 'x: {test.succeed_with_changes: [name: "{{ opts.test }}"]}'
  const dry = { name: 'True', result: null }
  expect((await apply(sls, { test: true })).by.x).toMatchObject(dry)
  expect((await minionWith(sls).call('state.test')).by.x).toMatchObject(dry)
  expect((await apply(sls, {}, { config: { test: true } })).by.x).toMatchObject(dry)
  expect((await apply(sls, { test: false }, { config: { test: true } })).by.x).toMatchObject({
    name: 'False',
    result: true,
  })
})

test('a mistyped keyword is refused, so that a dry run cannot become a real one', async () => {
  expect((await apply('x: test.nop', { tset: true })).errors).toEqual([expect.stringContaining("Did you mean 'test'?")])
})

test('inline pillar is merged over the real one, for templates and functions alike', async () => {
  const sls = `x: {test.show_notification: [text: "{{ pillar.app.port }} {{ salt['pillar.get']('app:user') }}"]}`
  const { by } = await apply(
    sls,
    { pillar: { app: { user: 'new' } } },
    { pillar: { 'p.sls': 'app: {port: 80, user: old}' } },
  )
  expect(by.x.comment).toBe('80 new')
})

test('when pillar fails, no state runs', async () => {
  const { errors, retcode } = await apply('x: test.nop', {}, { pillar: { 'p.sls': '{{ nope }}' } })
  expect([errors[0], retcode]).toEqual(['Pillar failed to render with the following messages:', 5])
})

test('a highstate syncs first, so that custom grains can choose its states', async () => {
  const states = {
    'top.sls': "base: {'G@rack:r1': [a]}",
    '_grains/rack.js': "export function rack() { return { rack: 'r1' } }",
  }
  expect((await minionWith('a: test.nop', { states }).call('state.apply')).order).toEqual(['a'])
})

test('sls_id runs one ID after what it requires', async () => {
  const minion = minionWith('one: {test.nop: [require_in: [three]]}\ntwo: test.nop\nthree: test.nop')
  expect((await minion.call('state.sls_id', ['three', 'a'])).order).toEqual(['one', 'three'])
  expect((await minion.call('state.sls_id', ['tree', 'a'])).errors[0]).toMatch(
    /No matches for ID 'tree'.*Did you mean 'three'/,
  )
})

test('states can be given in place of a tree', async () => {
  const minion = minionWith('x: test.nop', B)
  expect((await minion.call('state.single', ['test.fail_without_changes', 'x'], { comment: 'no' })).by.x.comment).toBe(
    'no',
  )
  expect(await minion.call('state.single', ['test.nopp', 'x'])).toMatchObject({
    retcode: 1,
    errors: [expect.stringContaining('test.nop')],
  })
  expect((await minion.run('state.low', [{ state: 'test', fun: 'nop', name: 'x' }])).plain).toMatchObject({
    result: true,
  })
  expect((await minion.call('state.high', [(await minion.run('state.show_sls', ['a'])).value])).order).toEqual(['x'])
  expect((await minion.call('state.template_str', ['{{ "z" }}: test.nop'])).order).toEqual(['z'])
  const folder = scratch({ 'own.sls': 'include: [b]\nown: test.nop' })
  expect((await minion.call('state.template', [join(folder, 'own')])).order).toEqual(['b', 'own'])
})

test('the tree can be looked at', async () => {
  const minion = minionWith('include: [b]\nx: {test.nop: [k: 1]}\nextend: {b: {test: [k: 2]}}', B)
  const show = async (fun, ...args) => (await minion.run(`state.${fun}`, args)).plain
  const origin = (sls) => ({ __sls__: sls, __env__: 'base' })
  expect(await show('show_highstate')).toEqual({
    x: { test: [{ k: 1 }, 'nop', { order: 10001 }], ...origin('a') },
    b: { test: ['succeed_with_changes', { order: 10000 }], ...origin('b') },
    __extend__: [{ b: { test: [{ k: 2 }], ...origin('a') } }],
  })
  expect(await show('show_states')).toEqual(['b', 'a'])
  expect(await show('show_state_usage')).toEqual({
    base: { used: ['a'], unused: ['b', 'top'], count_all: 3, count_used: 1, count_unused: 2 },
  })
  expect([await show('sls_exists', 'a'), await show('sls_exists', 'c')]).toEqual([true, false])
  expect([await show('id_exists', 'x,b', 'a'), await show('id_exists', 'x', 'b')]).toEqual([true, false])
})

test('a highstate, an SLS or a function can be disabled, and enabled again', async () => {
  const minion = minionWith('x: test.nop', B)
  await minion.run('state.disable', ['highstate,b,test.n*'])
  expect((await minion.run('state.list_disabled')).plain).toEqual(['highstate', 'b', 'test.n*'])
  expect((await minion.call('state.apply')).errors[0]).toContain('run state.enable highstate')
  expect((await minion.call('state.apply', ['b'])).retcode).toBe(1)
  expect((await minion.apply()).by.x).toMatchObject({
    result: false,
    comment: expect.stringContaining('disabled by "test.n*"'),
  })
  expect((await minion.run('state.enable', ['highstate,test.n*,c'])).plain.msg).toContain(
    'Info: c state already enabled.',
  )
  expect((await minion.call('state.apply')).retcode).toBe(0)
})

test('a request waits through dry runs, and running it drops it and no other', async () => {
  const minion = minionWith("a: {test.succeed_with_changes: [name: '{{ pillar.n }}']}", B)
  const waiting = async () => Object.keys((await minion.run('state.check_request')).plain).sort()
  expect((await minion.call('state.request', ['a'], { pillar: { n: 'one' } })).by.a.result).toBeNull()
  await minion.call('state.request', ['b'], { name: 'later' })
  expect((await minion.call('state.request', ['missing'], { name: 'broken' })).retcode).toBe(1)
  expect((await minion.call('state.run_request', [], { test: true })).by.a.result).toBeNull()
  expect(await waiting()).toEqual(['default', 'later'])

  expect((await minion.call('state.run_request')).by.a).toMatchObject({ result: true, name: 'one' })
  expect((await minion.run('state.run_request')).plain).toEqual({})
  expect(await waiting()).toEqual(['later'])
  expect((await minion.run('state.clear_request', ['other'])).plain).toBe(false)
  expect((await minion.run('state.clear_request')).plain).toBe(true)
  expect(await waiting()).toEqual([])
})

test('a waiting request does not show the secrets that it was given', async () => {
  const minion = minionWith("a: {test.nop: [name: 'uses {{ pillar.password }}']}")
  await minion.call('state.request', ['a'], { pillar: { password: 'correct-horse' } })
  const shown = JSON.stringify((await minion.run('state.check_request')).plain)
  expect(shown).toContain('uses ****')
  expect(shown).not.toContain('correct-horse')
})

test('a parallel state is marked, and the keywords that describe a job in Salt are passed over', async () => {
  const { by } = await apply('a: {test.nop: [parallel: true]}\nb: test.nop', { __pub_jid: '1' })
  expect([by.a.__parallel__, by.b.__parallel__]).toEqual([true, undefined])
})
