import { canonical, kernelModules, moduleName } from '../../../modules/settings/kmod/backend.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, listOf, readAs, text } from '../../../shared/data/params/types.ts'
import { blocked, change, converged, planWrite } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

const PARAMS = {
  name: required(text, 'The kernel module.'),
  persist: defaulted(flag, false, 'Also keeps the list of modules to load at boot.'),
  mods: optional(listOf(moduleName), 'Several modules, instead of `name`.'),
}

export const present = defineState({
  name: 'kmod.present',
  summary: 'Keep kernel modules loaded.',
  params: PARAMS,
  examples: ['br_netfilter: {kmod.present: [{persist: true}]}'],
  async plan(args, probe) {
    const read = probe.read(kernelModules)
    const names = modulesOf(args)
    const statuses = await Promise.all(names.map((name) => read.status(name)))
    const atBoot = await read.atBoot()
    const pending = names.filter(
      (name, index) => statuses[index] !== 'present' || (args.persist && !atBoot.includes(canonical(name))),
    )
    if (pending.length === 0) return converged(`${subject(names)} already present`)
    const unavailable = names.filter((_name, index) => statuses[index] === 'unavailable')
    if (unavailable.length > 0) return blocked(`${subject(unavailable)} unavailable`, marked(pending, 'loaded'))
    return change({
      comment: `${subject(pending)} set to be loaded`,
      changes: marked(pending, 'loaded'),
      async apply(host) {
        const loaded = []
        for (const name of pending) {
          loaded.push(name, ...(await host.write(kernelModules).load(name)).filter((each) => each !== canonical(name)))
          if (args.persist) await host.write(kernelModules).addAtBoot(name)
        }
        return { comment: `Loaded kernel ${listed(pending)}`, changes: marked(loaded, 'loaded') }
      },
    })
  },
})

export const absent = defineState({
  name: 'kmod.absent',
  summary: 'Keep kernel modules unloaded.',
  params: { ...PARAMS, comment: defaulted(flag, true, 'With `persist`, keeps the line of a module as a comment.') },
  async plan(args, probe) {
    const read = probe.read(kernelModules)
    const names = modulesOf(args)
    const current = [...(await read.loaded()), ...(args.persist ? await read.atBoot() : [])]
    const pending = names.filter((name) => current.includes(canonical(name)))
    if (pending.length === 0) return converged(`${subject(names)} already removed`)
    return planWrite(
      {
        comment: `${subject(pending)} set to be removed`,
        done: `Removed kernel ${listed(pending)}`,
        changes: marked(pending, 'removed'),
      },
      async (host) => {
        for (const name of pending) {
          await host.write(kernelModules).unload(name)
          if (args.persist) await host.write(kernelModules).removeAtBoot(name, args.comment)
        }
      },
    )
  },
})

function modulesOf({ name, mods }: Args<typeof PARAMS>): string[] {
  return mods ?? [readAs(moduleName, name, "argument 'name'")]
}

function marked(names: readonly string[], mark: string): Map<string, string> {
  return new Map(names.map((name) => [name, mark]))
}

function listed(names: readonly string[]): string {
  return `${names.length === 1 ? 'module' : 'modules'} ${names.join(', ')}`
}

function subject(names: readonly string[]): string {
  return `Kernel ${listed(names)} ${names.length === 1 ? 'is' : 'are'}`
}
