import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { scratch } from '../../../support/scratch.ts'
import { apply, minionWith } from '../tree.ts'

describe('conditions', () => {
  test('decide whether a state runs', async () => {
    const folder = scratch({ here: '' })
    const table = [
      ["onlyif: 'true'", 'Success!'],
      ["onlyif: ['true', 'exit 1']", 'onlyif condition is false'],
      ['onlyif: false', 'onlyif condition is false'],
      ['onlyif: []', 'Success!'],
      ["unless: ['true', 'true']", 'unless condition is true'],
      ["unless: ['true', 'false']", 'Success!'],
      ['unless: true', 'unless condition is true'],
      ["onlyif: 'true', unless: 'true'", 'onlyif condition is true\nunless condition is true'],
      [`unless: test -f here, cwd: ${folder}`, 'unless condition is true'],
      [`unless: test -f here, cwd: ${folder}, cmd_opts_exclude: [cwd]`, 'Success!'],
      [`unless: 'test "$K" = v', env: [K: v]`, 'unless condition is true'],
      ['unless: [{fun: pillar.get, args: [app], get_return: "on:0"}]', 'unless condition is true'],
      ['unless: [{fun: pillar.get, key: nothing}]', 'Success!'],
      ["onlyif: [{fun: cmd.run, cmd: 'echo yes; exit 1', python_shell: true}]", 'onlyif condition is false'],
      [`creates: ${folder}/here`, `${folder}/here exists`],
      [`creates: [${folder}/here, ${folder}]`, 'All files in creates exist'],
      [`creates: [${folder}/here, ${folder}/not]`, 'Success!'],
    ]
    const sls = table.map(([given], row) => `r${row}: {test.succeed_with_changes: [${given}]}`).join('\n')
    const { results } = await apply(sls, { pillar: { app: { on: [true] } } })
    expect(results.map(({ comment, warnings }, row) => [table[row][0], warnings ?? comment])).toEqual(table)
  })

  test('one that cannot be understood fails the state', async () => {
    const { by } = await apply('x: {test.succeed_with_changes: [unless: [grep a: b]]}')
    expect(by.x).toMatchObject({
      result: false,
      changes: {},
      comment: expect.stringContaining("'unless' takes commands"),
    })
  })

  test('one that cannot start skips the state, with a warning', async () => {
    const { by } = await apply("x: {test.succeed_with_changes: [unless: 'false', cwd: /no/such/folder]}")
    expect(by.x).toMatchObject({ changes: {}, warnings: [expect.stringContaining('could not be run')] })
  })

  test('they hold back the reaction to a watch too', async () => {
    const { by } = await apply('c: test.succeed_with_changes\nx: {test.nop: [watch: [c], onlyif: false]}')
    expect(by.x).toMatchObject({ comment: 'onlyif condition is false', changes: {}, skip_watch: true })
  })

  test('check_cmd overrules the result, but not a prediction', async () => {
    const sls =
      "x: {test.succeed_with_changes: [check_cmd: ['true', 'false']]}\nz: {test.fail_without_changes: [check_cmd: 'true']}"
    expect((await apply(sls)).results.map(({ result, comment }) => [result, comment])).toEqual([
      [false, 'check_cmd determined the state failed'],
      [true, 'check_cmd determined the state succeeded'],
    ])
    expect((await apply(sls, { test: true })).by.x.result).toBeNull()
  })
})

describe('arguments', () => {
  const misspelt = (folder) =>
    `first: {cmd.run: [name: touch ${folder}/ran]}\nx:\n  test.succeed_with_changes:\n    - coment: hi\n    - requre: [first]`

  test('an unknown one is a warning, with its line and a suggestion', async () => {
    const { by, retcode } = await apply(misspelt(scratch()))
    expect(by.x.warnings).toEqual([
      expect.stringContaining("a.sls:4: test.succeed_with_changes has no argument 'coment'. Did you mean 'comment'?"),
      expect.stringContaining("a.sls:5: test.succeed_with_changes has no argument 'requre'. Did you mean 'require'?"),
    ])
    expect(retcode).toBe(0)
  })

  test('with strict_arguments it stops the run before anything has run', async () => {
    const folder = scratch()
    const { errors, retcode } = await apply(misspelt(folder), {}, { config: { strict_arguments: true } })
    expect(errors[0]).toMatch(/^a.sls:4: .*Did you mean 'comment'/)
    expect([retcode, existsSync(join(folder, 'ran'))]).toEqual([1, false])
  })

  test('one of the wrong type fails its state, with its line', async () => {
    const { by } = await apply('x:\n  test.show_notification:\n    - text: [secret]\nz: {test.nop: [umask: 99]}')
    expect(by.x.comment).toMatch(/^a.sls:3: argument 'text' of test.show_notification must be text/)
    expect(by.z).toMatchObject({ result: false, comment: expect.stringContaining('an octal number') })
  })

  test('slots are filled just before the state runs', async () => {
    const file = join(scratch(), 'made')
    const { by } = await apply(
      `
make: {cmd.run: [name: echo fresh > ${file}]}
late: {test.show_notification: [text: '__slot__:salt:cmd.run("cat ${file}") ~ " bread"']}
keyed: {test.show_notification: [text: '__slot__:salt:pillar.get(key=app).ports.1']}
bad: {test.show_notification: [text: '__slot__:salt:pillar.get(app']}`,
      { pillar: { app: { ports: [80, 443] } } },
    )
    expect([by.late.comment, by.keyed.comment, by.bad.result]).toEqual(['fresh bread', '443', false])
  })
})

test('an unknown function fails its state, and says whether Salt has it', async () => {
  const { by } = await apply('x: test.nopp\nz: zpool.present\nok: test.nop')
  expect(by.x.comment).toMatch(/^State 'test.nopp' was not found in SLS 'a'\nReason: .*Did you mean 'test.nop'/)
  expect(by.z.comment).toContain("Brine does not support Salt's state 'zpool.present'")
  expect(by.ok.result).toBe(true)
})

test('retry runs a state again until it succeeds, or has no attempts left', async () => {
  const file = join(scratch(), 'count')
  const { by } = await apply(`
third: {cmd.run: [name: 'echo >> ${file}; test $(wc -l < ${file}) = 3', retry: {attempts: 5, interval: 0}]}
never: {test.fail_without_changes: [retry: {interval: 0}]}`)
  expect([by.third.result, readFileSync(file, 'utf8')]).toEqual([true, '\n\n\n'])
  expect(by.never.comment).toBe(
    'Attempt 1: Returned a result of "False", with the following comment: "Failure!"\nFailure!',
  )
})

test('parallel states overlap, and what requires them waits', async () => {
  const folder = scratch()
  const meet = (own, other) =>
    `{cmd.run: [name: 'touch ${own}; until test -f ${other}; do sleep 0.01; done', cwd: ${folder}, timeout: 10, parallel: true]}`
  const { results } = await apply(
    `a: ${meet('a', 'b')}\nb: ${meet('b', 'a')}\nafter: {test.nop: [onchanges: [a], require: [b]]}`,
  )
  expect(results.map(({ __id__, result }) => [__id__, result])).toEqual([
    ['a', true],
    ['b', true],
    ['after', true],
  ])
  expect(results[2].comment).toBe('Success!')
})

test('umask holds for one state', async () => {
  const folder = scratch()
  const before = process.umask()
  await apply(`x: {module.run: [cmd.run: [touch ${folder}/made], umask: '077']}`)
  expect([statSync(join(folder, 'made')).mode & 0o777, process.umask()]).toEqual([0o600, before])
})

test('runas reaches the commands that a state runs', async () => {
  const { by } = await apply("x: {module.run: [cmd.run: ['true'], runas: no-such-user]}")
  expect(by.x).toMatchObject({ result: false, comment: expect.stringContaining('no-such-user') })
})

test('reload_pillar shows later states the new pillar, under the inline one', async () => {
  const minion = minionWith(
    `
edit: {cmd.run: [name: 'echo "fresh: 1" > {{ opts.pillar_roots.base[0] }}/p.sls', reload_pillar: true]}
check: {test.check_pillar: [present: [fresh, inline]]}`,
    { pillar: { 'p.sls': 'stale: 1' } },
  )
  expect((await minion.apply({ pillar: { inline: 1 } })).by.check).toMatchObject({ result: true })
})

describe('the contract with state functions', () => {
  const states = {
    '_states/made.js': `
export const buggy = { name: 'made.buggy', summary: 'Has a bug.', params: {}, plan: () => undefined.field }
export const needy = { name: 'made.needy', summary: 'Lacks a folder.', params: {}, plan: () => ({ kind: 'blocked', comment: 'No folder' }) }
export const sly = { name: 'made.sly', summary: 'Writes as it plans.', params: {}, plan: (args, probe) => probe.call('cmd.run', ['true']) }`,
  }
  const run = (sls, test) => apply(sls, { sync_mods: 'states', test }, { states })

  test('a bug fails only its own state', async () => {
    const { by } = await run('x: made.buggy\nz: test.nop')
    expect([by.x.result, by.z.result]).toEqual([false, true])
  })

  test('a plan cannot call a function that writes', async () => {
    expect((await run('x: made.sly', true)).by.x.comment).toContain('cannot call cmd.run while it plans')
  })

  test('a blocked state fails, except in a dry run after a pending change', async () => {
    const sls = 'early: made.needy\nc: test.succeed_with_changes\nlate: made.needy'
    expect((await run(sls, true)).results.map(({ result }) => result)).toEqual([false, null, null])
    expect((await run(sls, false)).results.map(({ result }) => result)).toEqual([false, true, false])
  })
})

test.each(['retry: often', 'onlyif: [{x: 1}]'])('a state refused for `%s` gives the line', async (argument) => {
  const { by } = await apply(`a:\n  test.nop:\n    - ${argument}`)
  expect(by.a).toMatchObject({ result: false, comment: expect.stringMatching(/^a.sls:3: /) })
})
