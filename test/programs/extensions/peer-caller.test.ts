import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'

const WHO = `
def ami(**kwargs):
    return kwargs["__pub_id"]

def plain():
    return "nobody"
`

test('a Python function or runner is told which minion called, if it takes keywords', async () => {
  const { master, minion } = await startFleet({
    master: { peer: { web: ['who.*'] }, peer_run: { web: ['who.*'] } },
    states: { '_modules/who.py': WHO, '_runners/who.py': WHO },
    minions: { web: {} },
  })
  await master.brine('web', 'saltutil.sync_modules')
  const call = async (...words: string[]) => json(await minion('web').call(...words, 'timeout=60', '--out=json')).local
  expect(await call('publish.publish', 'web', 'who.ami')).toEqual({ web: 'web' })
  expect(await call('publish.publish', 'web', 'who.plain')).toEqual({ web: 'nobody' })
  expect(await call('publish.runner', 'who.ami')).toBe('web')
})
