import { defineFunction } from '../../modules/api/function.ts'
import { optional } from '../../shared/data/params/params.ts'
import { names, SESSION_PARAMS } from './params.ts'
import { openSynced } from './sync.ts'
import { orMessages } from './tree.ts'

const { saltenv, pillarenv, pillar } = SESSION_PARAMS

export const lint = defineFunction({
  name: 'state.lint',
  summary: 'Check a state tree without applying it.',
  params: {
    mods: optional(names, 'SLS names or globs, checked as one run. Left out, every SLS in the tree.'),
    saltenv,
    pillarenv,
    pillar,
  },
  examples: ['state.lint', 'state.lint nginx,users'],
  effect: 'writes',
  run: (args, context) =>
    orMessages(context, async () => {
      const { lintReport } = await import('../lint/report.ts')
      return lintReport(args.mods, (own, ownPillar) => openSynced({ ...args, test: true, ownPillar }, own), context)
    }),
})
