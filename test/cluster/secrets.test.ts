import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MASK } from '../../shared/secrets/mask.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { json, until } from '../support/fleet.ts'
import { overhear } from '../support/leaks.ts'
import { scratch } from '../support/scratch.ts'

const SECRET = 'marker-7f3a91c2'

test('real values reach a program and a reaction through any master, and no listener on any', async () => {
  const out = join(scratch(), 'written')
  const { masters, minion } = await startCluster({
    master: { reactor: [{ go: 'salt://go.sls' }] },
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': `password: ${SECRET}` },
    states: { 'go.sls': `write: {local.cmd.run: [tgt: web, arg: ["echo {{ data.data.word }} > ${out}"]]}` },
  })
  await minion('web').start()
  await Promise.all(masters.map((master) => master.sees('web')))
  const listeners = await Promise.all(masters.map(overhear))
  for (const master of masters)
    expect(json(await master.brine('web', 'pillar.get', 'password', '--out=json'))).toEqual({ web: SECRET })
  await minion('web').call('event.send', 'go', `word=${SECRET}`)
  await until('the reaction', () => existsSync(out) && readFileSync(out, 'utf8') === `${SECRET}\n`)
  for (const events of listeners) {
    const heard = await events()
    expect(heard).toContain(`'word': '${MASK}'`)
    expect(heard).not.toContain(SECRET)
  }
})
