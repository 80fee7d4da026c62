import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../../../support/contract.ts'
import { localMinion } from '../../../../support/local.ts'
import { scratch } from '../../../../support/scratch.ts'
import { stateOn } from './subject.ts'

function command(fun, args, states = {}) {
  const cwd = scratch()
  return stateOn(localMinion({ states }), fun, { cwd, ...args }, () => readdirSync(cwd))
}

const A_COMMAND = { unknowable: ['pid', 'retcode', 'stdout', 'stderr'], repeats: 'it is a command' }
const apply = (args) => command('cmd.run', args).apply({ test: false })

test('cmd.run runs through a shell, and reports as Salt does', async () => {
  const name = 'echo $A | tee made'
  const subject = command('cmd.run', { name, env: [{ A: 'x' }] })
  expect((await subject.apply({ test: true })).changes).toEqual({ cmd: name })
  const result = await expectChange(subject, A_COMMAND)
  expect(result).toMatchObject({ comment: `Command "${name}" run`, changes: { retcode: 0, stdout: 'x', stderr: '' } })
})

test('a status other than 0 fails the state, unless it is allowed', async () => {
  expect(await apply({ name: 'exit 4' })).toMatchObject({ result: false, changes: { retcode: 4 } })
  expect(await apply({ name: 'exit 4', success_retcodes: [4] })).toMatchObject({
    result: true,
    changes: { retcode: 0 },
  })
  expect((await apply({ name: 'sleep 60', timeout: 0.1 })).result).toBe(false)
  expect((await apply({ name: 'sleep 60', timeout: 0.1, ignore_timeout: true })).result).toBe(true)
})

test.each([
  ['cmd.run', { name: 'true', cwd: '/no/such' }, 'Desired working directory "/no/such" is not available'],
  ['cmd.run', { name: 'touch made', runas: 'no-such-user' }, 'no-such-user'],
  ['cmd.script', { name: 'salt://none' }, "Unable to cache script salt://none from saltenv 'base'"],
])('%s refuses %j', async (fun, args, message) => {
  expect((await expectRefusal(command(fun, args))).comment).toContain(message)
})

test.each([
  [
    `printf 'log\\nchanged=yes comment="did it" n=a=b\\n'`,
    true,
    'did it',
    { changed: 'yes', n: 'a=b', stdout: 'log', retcode: 0 },
  ],
  [`echo '{"changed": true, "n": 1}'`, true, '', { changed: true, n: 1, stdout: '' }],
  ['echo changed=no comment=fine', true, 'fine', undefined],
  ['true', true, '', undefined],
  ['echo oops >&2; false', false, 'oops', undefined],
  ['echo [1]', false, expect.stringContaining('must be a JSON object'), undefined],
  ['echo just words', false, expect.stringContaining('Failed parsing'), { stdout: 'just words' }],
  ['echo changed=maybe', false, expect.stringContaining('Failed parsing'), { stdout: 'changed=maybe' }],
])('stateful: %s', async (name, result, comment, changes) => {
  const actual = await apply({ name, stateful: true })
  expect(actual).toMatchObject({ result, comment })
  expect(actual.changes).toEqual(changes ? expect.objectContaining(changes) : {})
})

test('test_name stands in during a dry run, and only then', async () => {
  const subject = command('cmd.run', { name: 'touch real', stateful: [{ test_name: 'touch dry; echo changed=yes' }] })
  await subject.apply({ test: false })
  expect(subject.snapshot()).toEqual(['real'])
  expect(await subject.apply({ test: true })).toMatchObject({ result: null, changes: { changed: 'yes' } })
  expect(subject.snapshot()).toEqual(['dry', 'real'])
})

test('cmd.script takes arguments from its name, and variables from context over defaults', async () => {
  const name = 'salt://make.sh one'
  const args = { name, template: 'jinja', defaults: { a: 1, b: 1 }, context: { b: 2 } }
  const subject = command('cmd.script', args, { 'make.sh': '#!/bin/sh\ntouch "$1-{{ a }}{{ b }}"\n' })
  expect((await subject.apply({ test: true })).changes).toEqual({ cmd: name })
  await expectChange(subject, A_COMMAND)
  expect(subject.snapshot()).toEqual(['one-12'])
})

test.each(['cmd.wait', 'cmd.watch', 'cmd.wait_script'])(
  '%s acts only when something it watches changes',
  async (fun) => {
    const name = fun === 'cmd.wait_script' ? 'salt://say.sh' : 'echo fired'
    const states = {
      'say.sh': 'echo fired',
      'a.sls': `cause: {cmd.run: [name: 'true']}\neffect: {${fun}: [name: '${name}', watch: [cause]]}`,
    }
    await expectNoChange(command(fun, { name }, states))
    const { plain } = await localMinion({ states }).run('state.apply', ['a'])
    expect(plain[`cmd_|-effect_|-${name}_|-${fun.slice(4)}`].changes.stdout).toBe('fired')
  },
)
