import { hostFiles } from '../../../modules/files/backend.ts'
import { alternatives } from '../../../modules/packages/alternatives/backend.ts'
import { CHOICE, GROUP, REGISTRATION } from '../../../modules/packages/alternatives/params.ts'
import { blocked, change, converged } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

export const install = defineState({
  name: 'alternatives.install',
  summary: 'Register an alternative. One that is registered already keeps its priority.',
  params: REGISTRATION,
  examples: ['editor: {alternatives.install: [{link: /usr/bin/editor}, {path: /usr/bin/vim}, {priority: 60}]}'],
  async plan({ name, link, path, priority }, probe) {
    const read = probe.read(alternatives)
    if ((await read.group(name)).priorities.has(path))
      return converged(`Alternative ${path} for ${name} is already registered`)
    if (probe.read(hostFiles).stat(path) === undefined)
      return blocked(`Alternative for ${name} not installed: ${path} does not exist`)
    return change({
      comment: `Alternative will be set for ${name} to ${path} with priority ${priority}`,
      changes: { name, link, path, priority },
      async apply(host) {
        await host.write(alternatives).install(name, link, path, priority)
        const comment =
          read.current(name) === path
            ? `Alternative for ${name} set to path ${path} with priority ${priority}`
            : `Alternative ${path} for ${name} registered with priority ${priority} and not set to default`
        return { comment }
      },
    })
  },
})

export const remove = defineState({
  name: 'alternatives.remove',
  summary: 'Keep a path out of a group of alternatives.',
  params: CHOICE,
  async plan({ name, path }, probe) {
    const read = probe.read(alternatives)
    const { priorities } = await read.group(name)
    if (!priorities.has(path)) return converged(`Alternative ${path} for ${name} is not registered`)
    const [best] = [...priorities].filter(([other]) => other !== path).sort(([, a], [, b]) => b - a)
    return change({
      comment: `Alternative for ${name} will be removed`,
      changes: { path: (read.current(name) === path ? best?.[0] : read.current(name)) ?? '' },
      async apply(host) {
        await host.write(alternatives).remove(name, path)
        const current = read.current(name) ?? ''
        return {
          comment: `Alternative for ${name} removed${current && `. Falling back to path ${current}`}`,
          changes: { path: current },
        }
      },
    })
  },
})

export const set = defineState({
  name: 'alternatives.set',
  summary: 'Keep a group pointing to one of its alternatives.',
  params: CHOICE,
  async plan({ name, path }, probe) {
    const read = probe.read(alternatives)
    if (read.current(name) === path) return converged(`Alternative for ${name} already set to ${path}`)
    if (!(await read.group(name)).priorities.has(path)) return blocked(`Alternative ${path} for ${name} doesn't exist`)
    return change({
      comment: `Alternative for ${name} will be set to path ${path}`,
      changes: { path },
      async apply(host) {
        await host.write(alternatives).set(name, path)
        return { comment: `Alternative for ${name} set to path ${path}` }
      },
    })
  },
})

export const auto = defineState({
  name: 'alternatives.auto',
  summary: 'Keep a group following its highest priority.',
  params: GROUP,
  async plan({ name }, probe) {
    const { automatic, priorities } = await probe.read(alternatives).group(name)
    if (priorities.size === 0) return blocked(`Alternative for ${name} doesn't exist`)
    if (automatic) return converged(`${name} already in auto mode`)
    return change({
      comment: `${name} will be put in auto mode`,
      changes: { result: 'auto mode' },
      async apply(host) {
        await host.write(alternatives).auto(name)
        return { comment: `${name} was put in auto mode` }
      },
    })
  },
})
