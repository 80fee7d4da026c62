import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { GEM_BIN, GEM_OPTIONS, gems, UNSUPPORTED } from './backend.ts'

const names = refine(oneOrMore(text), 'a list, or text with spaces', (items) =>
  items.flatMap((item) => item.match(/\S+/g) ?? []),
)
const GEMS = { gems: required(names, 'The gems.') }
const RUBY = { ...GEM_BIN, runas: optional(text, 'The user that runs gem.') }

export const install = defineFunction({
  name: 'gem.install',
  summary: 'Install gems, and give what gem printed.',
  effect: 'writes',
  params: { ...GEMS, ...RUBY, ...GEM_OPTIONS },
  maxPositional: 1,
  unsupported: UNSUPPORTED,
  run: async (args, context) =>
    (await context.use(gems).write.install(args.gems, { ...args, user: args.runas })).trim(),
})

export const uninstall = defineFunction({
  name: 'gem.uninstall',
  summary: 'Remove every version of some gems, and give what gem printed.',
  effect: 'writes',
  params: { ...GEMS, ...RUBY },
  maxPositional: 1,
  unsupported: UNSUPPORTED,
  run: async (args, context) =>
    (await context.use(gems).write.uninstall(args.gems, { ...args, user: args.runas })).trim(),
})

export const list = defineFunction({
  name: 'gem.list',
  summary: 'Give the versions of each installed gem.',
  effect: 'reads',
  params: { prefix: defaulted(text, '', 'List only names that begin so.'), ...RUBY },
  maxPositional: 1,
  unsupported: UNSUPPORTED,
  async run(args, context) {
    const installed = await context.use(gems).read.installed({ ...args, user: args.runas })
    return new Map([...installed].filter(([name]) => name.startsWith(args.prefix)))
  },
})
