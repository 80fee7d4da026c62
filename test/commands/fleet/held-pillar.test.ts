import { expect, test } from 'vitest'
import { fetchPillar } from '../../../minion/runtime/master-upstream.ts'
import { toPlain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { filesBelow, filesHolding } from '../../support/leaks.ts'
import { signedIn } from '../../support/peer.ts'

test('of a pillar, only the large keys that have changed travel again, and the minion keeps them encrypted', async () => {
  const { fleet, master, minion } = await startFleet({
    pillar: {
      'top.sls': "base: {'*': [data]}",
      'data.sls': "same: {{ 'kept-' * 1000 }}\nown: {{ grains.get('word', 'own-') * 1000 }}\nsmall: 1",
    },
    minions: { web1: {} },
  })
  const { ask } = await signedIn(fleet.port, 'db1')
  const kept = new Map()
  const held = { keys: () => [...kept.keys()], get: (key) => kept.get(key), set: (key, bytes) => kept.set(key, bytes) }
  async function kilobytesSent(word, hooks) {
    let bytes = 0
    async function request(type, body) {
      const answer = await ask(type, body)
      bytes = Buffer.concat(answer.parts).length
      return answer
    }
    const pillar = await fetchPillar({ request }, {}, Dict.of({ word }), hooks)
    expect(Object.entries(toPlain(pillar))).toEqual([
      ['same', 'kept-'.repeat(1000)],
      ['own', word.repeat(1000)],
      ['small', 1],
    ])
    return Math.round(bytes / 1000)
  }
  expect(await kilobytesSent('ab', { held })).toBe(7)
  expect(await kilobytesSent('ab', { held })).toBe(0)
  expect(await kilobytesSent('cd', { held })).toBe(2)
  // As a minion of an earlier release asks.
  expect(await kilobytesSent('cd', {})).toBe(7)

  const same = async () => json(await master.brine('web1', 'pillar.get', 'same', '--out=json')).web1
  expect([await same(), await same()]).toEqual(['kept-'.repeat(1000), 'kept-'.repeat(1000)])
  const { folder } = minion('web1')
  await until('the cache to be written', () => filesBelow(folder).some((path) => path.endsWith('pillar-parts-v1')))
  expect(filesHolding('kept-kept-', `${folder}/var/cache`)).toEqual([])
})
