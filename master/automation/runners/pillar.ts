import { optional, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { decodeValue } from '../../../shared/data/values/codec.ts'
import { defineRunner } from '../runner.ts'

export const explain = defineRunner({
  name: 'pillar.explain',
  summary:
    "Compile a minion's pillar, and show which parts were reused or rendered, why, and at what cost. No values are shown.",
  params: {
    minion: required(text, 'Its id.'),
    saltenv: optional(text, 'The state environment to compile for.'),
    pillarenv: optional(text, 'The pillar environment to use.'),
  },
  run: async ({ minion, saltenv, pillarenv }, { master }) =>
    decodeValue(await master.ask('explainPillar', { id: minion, saltenv, pillarenv })),
})
