import { defineFunction } from '../../api/function.ts'
import { alternatives } from './backend.ts'
import { CHOICE, GROUP, REGISTRATION } from './params.ts'

export const showCurrent = defineFunction({
  name: 'alternatives.show_current',
  summary: 'Give the path that a group points to, or False.',
  effect: 'reads',
  params: GROUP,
  examples: ['alternatives.show_current editor'],
  run: ({ name }, context) => context.use(alternatives).read.current(name) ?? false,
})

export const display = defineFunction({
  name: 'alternatives.display',
  summary: 'Give what update-alternatives says about a group.',
  effect: 'reads',
  params: GROUP,
  run: ({ name }, context) => context.use(alternatives).read.display(name),
})

export const checkExists = defineFunction({
  name: 'alternatives.check_exists',
  summary: "Tell whether a path is one of a group's alternatives.",
  effect: 'reads',
  params: CHOICE,
  run: async ({ name, path }, context) => (await context.use(alternatives).read.group(name)).priorities.has(path),
})

export const checkInstalled = defineFunction({
  name: 'alternatives.check_installed',
  summary: 'Tell whether a group points to a path.',
  effect: 'reads',
  params: CHOICE,
  run: ({ name, path }, context) => context.use(alternatives).read.current(name) === path,
})

export const install = defineFunction({
  name: 'alternatives.install',
  summary: 'Register an alternative.',
  effect: 'writes',
  params: REGISTRATION,
  run: async ({ name, link, path, priority }, context) =>
    (await context.use(alternatives).write.install(name, link, path, priority)).trim(),
})

export const remove = defineFunction({
  name: 'alternatives.remove',
  summary: 'Take an alternative out of its group.',
  effect: 'writes',
  params: CHOICE,
  run: async ({ name, path }, context) => (await context.use(alternatives).write.remove(name, path)).trim(),
})

export const set = defineFunction({
  name: 'alternatives.set',
  summary: 'Point a group to one of its alternatives.',
  effect: 'writes',
  params: CHOICE,
  run: async ({ name, path }, context) => (await context.use(alternatives).write.set(name, path)).trim(),
})

export const auto = defineFunction({
  name: 'alternatives.auto',
  summary: 'Let a group follow its highest priority.',
  effect: 'writes',
  params: GROUP,
  run: async ({ name }, context) => (await context.use(alternatives).write.auto(name)).trim(),
})
