import { expect, test } from 'vitest'
import { checkPillarOptions } from '../../../modules/pillar/compile/check-options.ts'
import { toPlain } from '../../../shared/data/values/convert.ts'
import { pillarRig, top } from '../../support/pillar.ts'

test('Python files, functions and external sources give pillar, and are never shared', async () => {
  const rig = pillarRig({
    files: {
      'top.sls': top('a', 'b'),
      'a.sls': "#!py\ndef run():\n    return {'a': __grains__['id']}\n",
      'b.sls': "b: {{ salt['site.double'](2) }}",
    },
    states: {
      '_modules/site.py': 'def double(n):\n    return 2 * n\n',
      '_pillar/cmdb.py': "def ext_pillar(minion_id, pillar, site):\n    return {'c': [minion_id, pillar['b'], site]}\n",
    },
    config: { ext_pillar: [{ cmdb: { site: 'north' } }] },
  })
  await checkPillarOptions(rig.opts)
  for (const compile of [rig.fresh, rig.cached])
    expect(toPlain(await compile())).toEqual({ a: 'web1', b: 4, c: ['web1', 4, 'north'] })
  expect(await rig.rendered()).toEqual(['a.sls', 'b.sls', 'ext_pillar 1 (cmdb)'])
})

test('a Python source that raises names its file and line', async () => {
  const rig = pillarRig({
    states: {
      '_pillar/cmdb.py': "def ext_pillar(minion_id, pillar, _):\n    return {'password': 'marker', 'n': 1 / 0}\n",
    },
    config: { ext_pillar: [{ cmdb: null }] },
  })
  const { message } = await rig.get().then(expect.unreachable, (error) => error)
  expect(message).toMatch(/ext_pillar 1 \(cmdb\): .*cmdb\.py:2: .*division by zero/)
  expect(message).not.toContain('marker')
})
