import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'

test("a Python runner works in brine-run, and reaches minions through the master's runners", async () => {
  const { master } = await startFleet({
    minions: { web1: {} },
    states: {
      '_runners/fleet.py': `
def ask(fun, tgt='*'):
    return __salt__['salt.cmd']('saltutil.runner', 'salt.execute', arg=[tgt, fun])
def fail():
    raise ValueError('no good')
`,
    },
  })
  expect(json(await master.run('fleet.ask', 'test.ping', '--out=json'))).toEqual({ web1: true })
  expect(await master.run('fleet.fail')).toMatchObject({ status: 1, stderr: expect.stringContaining('no good') })
})
