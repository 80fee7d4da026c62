import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { canonical, kernelModules, moduleName } from './backend.ts'

const MODULE = { mod: required(moduleName, 'The kernel module.') }
const PERSIST = { persist: defaulted(flag, false, 'Also changes the list of modules to load at boot.') }

export const modList = defineFunction({
  name: 'kmod.mod_list',
  summary: 'List the kernel modules that are loaded.',
  effect: 'reads',
  params: { only_persist: defaulted(flag, false, 'Lists those to load at boot instead.') },
  async run({ only_persist }, context) {
    const { read } = context.use(kernelModules)
    return (await (only_persist ? read.atBoot() : read.loaded())).toSorted()
  },
})

export const isLoaded = defineFunction({
  name: 'kmod.is_loaded',
  summary: 'Tell whether a kernel module is loaded.',
  effect: 'reads',
  params: MODULE,
  run: async ({ mod }, context) => (await context.use(kernelModules).read.loaded()).includes(canonical(mod)),
})

export const checkAvailable = defineFunction({
  name: 'kmod.check_available',
  summary: 'Tell whether the running kernel has a module.',
  effect: 'reads',
  params: MODULE,
  run: async ({ mod }, context) => (await context.use(kernelModules).read.status(mod)) !== 'unavailable',
})

export const load = defineFunction({
  name: 'kmod.load',
  summary: 'Load a kernel module. Lists the modules that this added.',
  effect: 'writes',
  params: { ...MODULE, ...PERSIST },
  async run({ mod, persist }, context) {
    const { write } = context.use(kernelModules)
    const added = new Set(await write.load(mod))
    if (persist && (await write.addAtBoot(mod))) added.add(mod)
    return [...added].sort()
  },
})

export const remove = defineFunction({
  name: 'kmod.remove',
  summary: 'Unload a kernel module. Lists the modules that this removed.',
  effect: 'writes',
  params: { ...MODULE, ...PERSIST, comment: defaulted(flag, true, 'Keeps its line in that list, as a comment.') },
  async run({ mod, persist, comment }, context) {
    const { write } = context.use(kernelModules)
    const removed = new Set(await write.unload(mod))
    if (persist && (await write.removeAtBoot(mod, comment))) removed.add(mod)
    return [...removed].sort()
  },
})
