import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster-fleet.ts'
import { releases } from '../support/deploys.ts'
import { until } from '../support/fleet.ts'
import { scratch } from '../support/scratch.ts'

test.each(['the same trees, which are swapped', 'its own copy of the trees'])(
  'a run that moves to a master with %s stays on its release',
  async (second) => {
    const site = releases('a link above both trees')
    site.deploy('r0')
    const copy = scratch()
    cpSync(join(site.root, 'release-1'), copy, { recursive: true })
    const copied = JSON.parse(JSON.stringify(site.options).replaceAll(site.live, copy))
    const isShared = second.includes('swapped')
    const { masters, minion, masterOf } = await startCluster({ each: [site.options, isShared ? site.options : copied] })
    await masters[1].stop()
    const web1 = await minion('web1').start()
    await masters[1].start()

    const run = () => web1.call('state.apply', 'saltenv=base')
    const ended = await site.hold('run', run, async () => {
      await masters[0].stop()
      site.deploy('r1')
      await until('the minion to move', () => masterOf(web1) === masters[1])
    })
    expect({ ...ended, written: site.written('web1') }).toMatchObject({ status: 0, written: ['r0'] })
  },
)
