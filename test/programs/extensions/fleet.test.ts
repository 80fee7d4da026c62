import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { writeFiles } from '../../support/scratch.ts'

test('Python grains, modules, states and pillar work through a master, and a sync brings an edit', async () => {
  const greeting = (word) => `def greet(whom):\n    print('noise')\n    return '${word} ' + whom`
  const { fleet, master } = await startFleet({
    states: {
      'top.sls': "base: {'*': [site]}",
      'site.sls': "{{ salt['hello.greet'](grains.rack) }}: polite.always",
      '_modules/hello.py': greeting('hello'),
      '_grains/rack.py': "def rack(): return {'rack': 'r7'}",
      '_states/polite.py':
        "def always(name): return dict(name=name, result=True, changes={}, comment=name + ', ' + __pillar__['word'])",
    },
    pillar: {
      'top.sls': "base: {'*': [p]}",
      'p.sls': "#!py\ndef run(): return {'word': __salt__['hello.greet'](__grains__['id'])}",
    },
    minions: { web1: {} },
  })
  const highstate = async () => Object.values(json(await master.brine('web1', 'state.highstate', '--out=json')).web1)
  expect(await highstate()).toMatchObject([{ result: true, comment: 'hello r7, hello web1' }])
  writeFiles(fleet.states, { '_modules/hello.py': greeting('hi') })
  expect(await highstate()).toMatchObject([{ result: true, comment: 'hi r7, hi web1' }])
})
