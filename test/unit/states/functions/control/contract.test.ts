import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { execute } from '../../../../../minion/runtime/execute.ts'
import { fromPlain, toPlain } from '../../../../../shared/data/values/convert.ts'
import { expectChange, expectNoChange, expectRefusal, type Subject } from '../../../../support/contract.ts'
import { localMinion } from '../../../../support/local.ts'
import { stateOn } from '../commands/subject.ts'
import { declare, sandbox } from '../files/sandbox.ts'

const CAUSE = { cause: declare('test.succeed_with_changes', {}) }
const WATCH = { watch: ['cause'] }

test('a schedule entry is added, changed and removed', async () => {
  const minion = localMinion()
  const saved = async () => (await minion.run('schedule.list', [], { return_yaml: false })).plain
  const entry = (state, args = {}) => stateOn(minion, `schedule.${state}`, { name: 'ping', ...args }, saved)

  expect((await expectChange(entry('present', { function: 'test.ping', minutes: 5 }))).changes).toEqual({
    ping: 'added',
  })
  const { changes } = await expectChange(entry('present', { function: 'test.ping', hours: 1, job_args: [] }))
  expect(changes).toMatchObject({ ping: { old: { minutes: 5 }, new: { hours: 1 } } })
  await expectNoChange(entry('enabled'))
  expect((await expectChange(entry('disabled'))).changes).toEqual({ ping: 'disabled' })
  await expectNoChange(entry('present', { function: 'test.ping', hours: 1, job_args: [] }))
  await expectChange(entry('enabled'))
  await expectRefusal(entry('present', { function: 'test.ping', cron: 'often' }))
  expect((await expectChange(entry('absent'))).changes).toEqual({ ping: 'removed' })
})

/** The state on a minion whose events go to a list, which is its snapshot. */
function sender(state, args): Subject {
  const minion = localMinion()
  const events = []
  const fleet = { sendEvent: async (tag, data) => void events.push([tag, toPlain(data)]) }
  const positional = [fromPlain({ ...CAUSE, subject: declare(state, { name: 'myco/done', data: { n: 1 }, ...args }) })]
  return {
    state,
    snapshot: () => [...events],
    async apply({ test }) {
      const call = { fun: 'state.high', positional, named: fromPlain({ test }) }
      const { value } = await execute(call, (await minion.context()).derive({ fleet }))
      return Object.values(toPlain(value)).find((result) => result.__id__ === 'subject')
    },
  }
}

test.each([
  ['event.send', {}],
  ['event.wait', WATCH],
])('%s sends an event in a real run only', async (state, args) => {
  const subject = sender(state, args)
  await expectChange(subject, { repeats: 'it is an event' })
  expect(subject.snapshot()).toEqual([['myco/done', { n: 1 }]])
})

test('event.wait sends nothing unless it is triggered', async () => {
  await expectNoChange(sender('event.wait', {}))
})

test.each([
  ['module.run', {}],
  ['module.wait', WATCH],
  ['module.watch', WATCH],
])('%s calls its function in a real run only', async (state, args) => {
  const host = sandbox()
  await expectChange(host.state(state, { 'file.touch': ['/ROOT/made'], ...args }, CAUSE), {
    unknowable: ['file.touch'],
    repeats: 'it is a call',
  })
  expect(readdirSync(host.root)).toEqual(['made'])
})

test.each([
  ['test.nop', {}],
  ['test.succeed_without_changes', {}],
  ['test.show_notification', { text: 'hello' }],
  ['test.check_pillar', { string: 'role' }],
])('%s succeeds', async (state, args) => {
  await expectNoChange(sandbox({}, { pillar: { 'role.sls': 'role: web' } }).state(state, args))
})

test.each([
  ['test.succeed_with_changes', {}],
  ['test.configurable_test_state', {}],
  ['test.fail_with_changes', { fails: 'that is its job' }],
])('%s pretends to change something', async (state, terms) => {
  await expectChange(sandbox().state(state, {}), { repeats: 'it pretends', invisible: 'it pretends', ...terms })
})

test('test.fail_without_changes fails', async () => {
  await expectRefusal(sandbox().state('test.fail_without_changes', {}))
})
