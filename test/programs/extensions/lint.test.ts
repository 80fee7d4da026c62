import { expect, test } from 'vitest'
import { localMinion } from '../../support/local.ts'

test('state.lint names a custom module that does not load, and the missing functions that another calls', async () => {
  const states = {
    'a.sls': 'a: test.nop',
    '_modules/broken.py': 'import nowhere_to_be_found',
    '_modules/pools.py': "def sizes():\n    # __salt__['in.comment']()\n    return __salt__['zpool.list']()",
    '_states/pool.py': "def kept(name):\n    return __states__['zpool.present'](name) or __salt__['pools.sizes']()",
  }
  const { plain, retcode } = await localMinion({ states }).run('state.lint')
  expect([retcode, plain]).toMatchObject([
    1,
    {
      errors: [expect.stringMatching(/^_modules\/broken.py:1: .*nowhere_to_be_found/)],
      warnings: [
        expect.stringMatching(/^_modules\/pools.py:3: 'zpool.list'/),
        expect.stringMatching(/^_states\/pool.py:2: .*'zpool.present'/),
      ],
    },
  ])
})
