import { readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import type { Command } from '../../../scripts/fleet/processes.ts'
import { startFleetBehindProxy, until } from '../../support/fleet.ts'
import { health, run, submit, succeeded } from '../../support/jobs.ts'

function usage({ child: { pid } }: Command) {
  return {
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    children: readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').split(' ').length - 1,
    megabytes: Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))[1]) / 1024,
  }
}

test('jobs, sign-ins, expiries and lost links leave no descriptor, process or session behind', async () => {
  const { master, minion, proxy } = await startFleetBehindProxy({
    minions: { web1: { heartbeat_interval: 1, recon_max: 50 }, absent: {} },
  })
  await minion('absent').stop()
  const daemons = [master.daemon, minion('web1').daemon]
  async function churn(rounds: number) {
    for (let round = 0; round < rounds; round++) {
      proxy.cut(round % 3 === 0 ? 'bus' : undefined)
      await submit(master, 'absent', ['test.ping'], 1)
      await Promise.all(Array.from({ length: 10 }, () => run(master, 'web1', 'test.ping')))
      if (round % 10 === 0) expect(await run(master, 'web1', 'cmd.run', 'echo ok')).toEqual(succeeded('ok'))
    }
    await until('old sessions to end', async () => (await health(master)).minions.sessions === 1)
  }
  await churn(10)
  const before = daemons.map(usage)
  await churn(40)
  for (const [index, daemon] of daemons.entries()) {
    // Far below one for each round. The bus may have been down at the first count.
    await until('descriptors to be closed', () => usage(daemon).descriptors <= before[index].descriptors + 8)
    await until('children to be collected', () => usage(daemon).children === 0)
    expect(usage(daemon).megabytes).toBeLessThan(before[index].megabytes + 40)
  }
})
