import { join } from 'node:path'
import { expect, test } from 'vitest'
import { json, until } from '../../support/fleet.ts'
import { ask, collectEvents, startSaltFleet } from '../../support/salt.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const NOP = (id: string) => `${id}: test.nop`

test('ext_nodes assigns states to both kinds of minion, and a run stops if it fails', async () => {
  const nodes = scratch()
  writeFiles(nodes, {
    enc: `cat ${nodes}/$1`,
    own: 'classes: {web: {}, common: {}}\nparameters: {}',
    first: 'classes: [web]',
    stock: 'environment: dev\nclasses: [db]',
  })
  const { master, join: joinSalt } = await startSaltFleet({
    states: {
      'top.sls': "base: {'*': [common]}",
      'common.sls': NOP('common'),
      'web.sls': "diskusage: {beacon.present: [{'/': 0%}]}",
    },
    master: { master_tops: { ext_nodes: `/bin/sh ${join(nodes, 'enc')}` } },
    minions: { own: {}, first: { master_tops_first: true } },
  })
  expect(json(await master.brine('-L', 'own,first', 'state.show_top', '--out=json', '--static'))).toEqual({
    own: { base: ['common', 'web'] },
    first: { base: ['web', 'common'] },
  })
  const alarms = await collectEvents(master, 'salt/beacon/own/diskusage/*')
  expect(await master.brine('own', 'state.apply')).toMatchObject({ status: 0 })
  await until('the beacon that the assigned state added', () => alarms.length > 0)

  const stock = await joinSalt('stock')
  const asOwn = { opts: { id: 'own', grains: { id: 'own' } } }
  expect(await ask(stock, '_master_tops', asOwn)).toEqual({ dev: ['db'] })

  writeFiles(nodes, { own: 'parameters: {password: "marker', stock: 'classes: 7' })
  const failed = await master.brine('own', 'state.apply')
  expect(failed.status).not.toBe(0)
  expect(failed.stdout).toContain('master_tops (ext_nodes): output:')
  expect(failed.stdout + master.log).not.toContain('marker')
  await expect(ask(stock, '_master_tops', asOwn)).rejects.toThrow('[failed')
})
