import { expect, test } from 'vitest'
import { RateLimit } from '../../../../master/automation/rate-limit.ts'
import { parseReactions } from '../../../../master/automation/reactor/reactions.ts'
import { BoundedQueue } from '../../../../master/core/bounded-queue.ts'
import { fromPlain, toPlain } from '../../../../shared/data/values/convert.ts'
import { loadYaml } from '../../../../shared/data/yaml/load.ts'
import { PrintedValues } from '../../../../shared/templates/render/printed-values.ts'

function read(text: string) {
  return parseReactions(loadYaml(text), new PrintedValues()).map(({ kind, call }) => [
    kind,
    call.fun,
    call.positional,
    toPlain(call.named),
  ])
}

test.each([
  ['a: {local.cmd.run: [tgt: x, args: [cmd: ls, cwd: /]]}', ['local', 'cmd.run', [], { cmd: 'ls', cwd: '/' }]],
  ['a: {local.cmd.run: [tgt: x, args: {cmd: a=b}]}', ['local', 'cmd.run', [], { cmd: 'a=b' }]],
  ["a: {cmd.state.sls: [tgt: x, arg: ['007', test=True]]}", ['local', 'state.sls', ['007'], { test: true }]],
  ['a: {runner.state.orch: [mods: x, order: 1]}', ['runner', 'state.orch', [], { mods: 'x' }]],
  ['a: {runner: [state.orch, arg: [x], kwarg: {test: 1}]}', ['runner', 'state.orch', ['x'], { test: 1 }]],
  ['a: {wheel.key.delete: [args: [match: x]]}', ['wheel', 'key.delete', [], { match: 'x' }]],
  ['a: runner.doctor', ['runner', 'doctor', [], {}]],
])('%s', (text, expected) => expect(read(text)).toEqual([expected]))

test.each([
  ['[a]', 'a reaction file must be a dict'],
  ['a: {caller.cmd.run: []}', "ID 'a' must name one function as local.*"],
  ['a: {local.test.ping: []}', "argument 'tgt' of ID 'a' is required"],
  ['a: {local.test.ping: [tgt: x, ret: mysql]}', "does not support the argument 'ret'"],
  ['a: {local.test.ping: [tgt: x, tgt_typ: list]}', "no argument 'tgt_typ'. Did you mean 'tgt_type'?"],
  ['a: {local.state.apply: [tgt: x, test: true]}', "no argument 'test'"],
  ['a: {local.test.ping: [tgt: x, batch: 0]}', 'must be a count, or a percentage'],
  ['a: {runner.test.arg: [args: [1]]}', "'args' of ID 'a' must be a list, each a dict"],
])('%s is refused', (text, message) => expect(() => read(text)).toThrow(message))

test('a rate limit counts the last minute of each key', () => {
  const limit = new RateLimit(2, 60_000)
  expect([0, 30_000, 59_000, 60_000, 61_000].map((at) => limit.admits('a', at))).toEqual([
    true,
    true,
    false,
    true,
    false,
  ])
  expect(limit.admits('b', 61_000)).toBe(true)
})

test('a line runs so many tasks at once, and refuses those that it has no room for', async () => {
  const line = new BoundedQueue(2, 1)
  const started: (() => void)[] = []
  const add = () => line.add(() => new Promise((resolve) => started.push(resolve)), 0)
  expect([add(), add(), add(), add()]).toEqual([true, true, true, false])
  expect(started).toHaveLength(2)
  started[0]()
  await expect.poll(() => started).toHaveLength(3)
})

test.each([
  ['FIRST:SECOND', '__slot__', 'salt:cmd.run(id)'],
  ['FIRSTSECOND', '_', '_slot__:salt:cmd.run(id)'],
  ['__slot__:salt:test.echo(FIRST)', 'a, b', ''],
  ['FIRST', '__slot__', ''],
])('printed texts make no slot together, and add nothing to one: %s', (written, first, second) => {
  const printed = new PrintedValues()
  const print = (text: string) => String(printed.hide(text, () => true))
  const name = written.replace('FIRST', print(first)).replace('SECOND', print(second))
  const rendered = fromPlain({ a: { 'runner.state.orch': [{ pillar: { name } }] } })
  expect(() => parseReactions(rendered, printed)).toThrow('printed text with __slot__ in it')
})
