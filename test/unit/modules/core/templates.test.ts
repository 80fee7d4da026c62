import { expect, test } from 'vitest'
import { localMinion } from '../../../support/local.ts'
import { CASES, SETUP, templateOf } from './template-cases.ts'

const render = (expression, setup = SETUP) =>
  localMinion(setup).run('slsutil.renderer', [], { string: templateOf(expression), default_renderer: 'jinja' })

test.each(CASES)('%s', async (expression, expected) => {
  expect((await render(expression)).value).toBe(expected)
})

test.each([
  ["salt.grains.filter_by({'Debian': 1}, merge={'a': 1})", 'the chosen entry must be a dict'],
  ['salt.defaults.merge(None, {})', 'only dicts can be merged (got NoneType)'],
  ["salt['pillar.keys']('role')", 'is not a dict'],
  ["salt.hashutil.base64_b64decode('a')", 'not valid base64'],
  ['salt.random.get_str(lowercase=False, uppercase=False, digits=False, punctuation=False)', 'no characters'],
  ["salt.network.calc_net('10.1')", 'expected a network'],
  ["salt.slsutil.findup('f', 'nope')", 'not found in path ancestry'],
  ["salt.test.exception('stop here')", 'stop here'],
])('%s is an error', async (expression, message) => {
  expect(await render(expression)).toMatchObject({ retcode: 1, value: expect.stringContaining(message) })
})

test('pillar_raise_on_missing spares a call that has a default', async () => {
  const setup = { config: { pillar_raise_on_missing: true } }
  expect((await render("salt.pillar.get('no')", setup)).value).toContain('Pillar key not found: no')
  expect((await render("salt.pillar.get('no', None)", setup)).value).toBe('None')
})
