import { expect, test } from 'vitest'
import { startFleet } from '../../support/fleet.ts'
import { Ledger } from '../../support/jobs.ts'

test.for(['--no-color', '--out=json'])('each way of not succeeding has its exit status, with %s', async (mode) => {
  const { fleet, master, minion } = await startFleet({
    states: { 'fails.sls': 'a: test.fail_without_changes', 'broken.sls': '{% if %}', 'fine.sls': 'a: test.nop' },
    minions: { web1: {}, web2: {} },
  })
  const status = async (...args: string[]) => (await master.brine(...args, mode)).status
  minion('local', { file_roots: { base: [fleet.states] } })
  for (const [sls, expected] of Object.entries({ fine: 0, fails: 1, broken: 1 })) {
    expect(await status('web1', 'state.apply', sls)).toBe(expected)
    expect((await minion('local').call('--local', 'state.apply', sls, mode)).status).toBe(expected)
  }
  expect(await status('db*', 'test.ping')).toBe(2)

  const ledger = new Ledger()
  const abandoned = master.brine('web2', ...ledger.heldJob('silent'), '-t', '0.2', mode)
  await ledger.shows('silent')
  await minion('web2').stop('SIGKILL')
  expect(await abandoned).toMatchObject({ status: 3, stdout: expect.stringContaining('It started the job') })
  const absent = await master.brine('web*', 'test.ping', '-t', '0.2', mode)
  expect(absent).toMatchObject({ status: 3, stdout: expect.stringContaining('The job has expired') })
})
