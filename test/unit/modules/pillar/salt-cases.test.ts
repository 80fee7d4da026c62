import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { loadJson } from '../../../../shared/data/json/load.ts'
import { repr } from '../../../../shared/data/values/repr.ts'
import { pillarRig } from '../../../support/pillar.ts'

const cases = parse(readFileSync(new URL('../../../fixtures/pillar-cases.yaml', import.meta.url), 'utf8'))
const grains = { role: 'web', os: 'Debian', ipv4: ['10.0.0.5'] }

test.each(cases)('$name', async ({ files, config = {}, query, salt, brine = salt }) => {
  const roots = Object.entries(config.pillar_roots ?? { base: [''] })
  const pillar_roots = Object.fromEntries(
    roots.map(([name, paths]) => [name, paths.map((path) => `ROOT/pillar/${path}`)]),
  )
  const rig = pillarRig({ files, config: { ...config, pillar_roots } })
  for (const compile of [rig.fresh, rig.cached, rig.cached]) {
    const pillar = compile('web1', grains, query)
    if (brine === 'error') await expect(pillar).rejects.toThrow(/^Pillar failed to render: /)
    else expect(repr(await pillar)).toBe(repr(loadJson(brine)))
  }
})
