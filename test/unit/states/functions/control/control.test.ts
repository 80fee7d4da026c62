import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { scratch } from '../../../../support/scratch.ts'
import { apply } from '../../tree.ts'

const one = async (state, named = {}) => (await apply(`x: {${state}}`, named)).by.x

describe('module.run', () => {
  const MISSING =
    "'test.nothing' is not available. If it comes with Salt, install Salt, or set salt_python to a Python that has it."

  test.each([
    ['test.echo: [hi]', true, { 'test.echo': 'hi' }, 'test.echo: hi'],
    [
      "test.echo: [text: hi], 'test.echo:again': [ho]",
      true,
      { 'test.echo': 'hi', 'test.echo:again': 'ho' },
      'test.echo: hi, test.echo:again: ho',
    ],
    ['test.ping: null, test.false: []', false, { 'test.ping': true }, "'test.false': False, test.ping: True"],
    ['test.nothing: []', false, {}, `Unavailable function: test.nothing.\n${MISSING}`],
    ['name: test.echo, text: hi', true, { ret: 'hi' }, 'Module function test.echo executed'],
    ['name: test.false', false, { ret: false }, 'Module function test.false executed'],
    ['name: test.nothing', false, {}, `Module function test.nothing is not available\n${MISSING}`],
  ])('%s', async (args, result, changes, comment) => {
    const got = await one(`module.run: [${args}]`)
    expect([got.result, got.changes, got.comment]).toEqual([result, changes, comment])
  })

  test("the older form takes m_ before a state's own words, and args and kwargs whole", async () => {
    const single = await one(
      'module.run: [name: state.single, m_fun: test.fail_with_changes, m_name: inner, kwargs: {comment: why}]',
    )
    expect([single.result, Object.values(single.changes.ret)]).toMatchObject([
      false,
      [{ name: 'inner', comment: 'why' }],
    ])
    const { changes } = await one('module.run: [name: test.arg, args: [1, 2], kwargs: {k: v}]')
    expect(changes.ret).toEqual({ args: [1, 2], kwargs: { k: 'v' } })
  })

  test('a command that fails, or a missing argument, fails the state', async () => {
    expect((await one("module.run: [cmd.run_all: ['false']]")).result).toBe(false)
    expect(await one('module.run: [name: test.echo]')).toMatchObject({
      result: false,
      comment: expect.stringContaining("'text'"),
    })
  })

  test('a dry run calls nothing', async () => {
    const file = join(scratch(), 'made')
    expect(await one(`module.run: [cmd.run: [touch ${file}]]`, { test: true })).toMatchObject({ result: null })
    expect(existsSync(file)).toBe(false)
  })

  test('module.wait calls only when what it watches has changed', async () => {
    const { by } = await apply(`
changed: test.succeed_with_changes
fired: {module.wait: [test.echo: [hi], watch: [changed]]}
idle: {module.wait: [name: test.ping]}`)
    expect([by.fired.changes, by.idle.changes]).toEqual([{ 'test.echo': 'hi' }, {}])
  })
})

describe('test states', () => {
  test('configurable_test_state ends as it is told', async () => {
    expect(
      await one('test.configurable_test_state: [changes: false, result: false, comment: c, warnings: w]'),
    ).toMatchObject({
      result: false,
      changes: {},
      comment: 'c',
      warnings: ['w'],
    })
  })

  test('a reaction names what changed', async () => {
    const { by } = await apply('c: test.succeed_with_changes\ns: test.nop\nx: {test.nop: [watch: [c, s]]}')
    expect(by.x.changes).toEqual({ 'Requisites with changes': ['test: c'] })
  })

  test('check_pillar names the keys at fault, and never their values', async () => {
    const pillar = { db: { password: 'hunter2', port: 5432 } }
    expect(
      await one('test.check_pillar: [string: "db:password", integer: ["db:port"], dictionary: db]', { pillar }),
    ).toMatchObject({ result: true })
    expect(await one('test.check_pillar: [present: "db:user", integer: "db:password"]', { pillar })).toMatchObject({
      result: false,
      comment: 'Pillar key "db:user" is missing.\nPillar key "db:password" is not int.\n',
    })
  })
})
