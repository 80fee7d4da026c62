import { required } from '../../../shared/data/params/params.ts'
import { defineFunction } from '../../api/function.ts'
import { aliasesFile, aliasName, aliasTarget, listAliases, removeAlias, setAlias } from './aliases-file.ts'

const ALIAS = { alias: required(aliasName, 'The alias.') }
const PAIR = { ...ALIAS, target: required(aliasTarget, 'Where its mail goes.') }

export const list = defineFunction({
  name: 'aliases.list_aliases',
  summary: 'Give the target of every mail alias.',
  effect: 'reads',
  params: {},
  run: async (_args, context) => listAliases(await context.use(aliasesFile).read.text()),
})

export const getTarget = defineFunction({
  name: 'aliases.get_target',
  summary: 'Give the target of a mail alias, or an empty text.',
  effect: 'reads',
  params: ALIAS,
  run: async ({ alias }, context) => listAliases(await context.use(aliasesFile).read.text()).get(alias) ?? '',
})

export const hasTarget = defineFunction({
  name: 'aliases.has_target',
  summary: 'Tell whether a mail alias has this target.',
  effect: 'reads',
  params: PAIR,
  run: async ({ alias, target }, context) =>
    listAliases(await context.use(aliasesFile).read.text()).get(alias) === target,
})

export const setTarget = defineFunction({
  name: 'aliases.set_target',
  summary: 'Set a mail alias.',
  effect: 'writes',
  params: PAIR,
  run: ({ alias, target }, context) => context.use(aliasesFile).write.edit((text) => setAlias(text, alias, target)),
})

export const remove = defineFunction({
  name: 'aliases.rm_alias',
  summary: 'Remove a mail alias.',
  effect: 'writes',
  params: ALIAS,
  run: ({ alias }, context) => context.use(aliasesFile).write.edit((text) => removeAlias(text, alias)),
})
