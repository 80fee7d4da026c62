import { GEM_BIN, GEM_OPTIONS, gems, UNSUPPORTED } from '../../../../modules/packages/gem/backend.ts'
import { optional, required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { change, converged, whenReachable } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'

const GEM = { name: required(text, 'The gem.'), ...GEM_BIN, user: optional(text, 'The user that runs gem.') }

export const installed = defineState({
  name: 'gem.installed',
  summary: 'Keep a Ruby gem installed.',
  params: { ...GEM, ...GEM_OPTIONS },
  unsupported: UNSUPPORTED,
  examples: ["bundler: {gem.installed: [{version: '~> 2.4'}]}"],
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name, version } = args
      const read = probe.read(gems)
      const versions = (await read.installed(args)).get(name)
      if (versions && (!version || versions.includes(version) || (await read.hasVersion(name, version, args))))
        return converged('Gem is already installed.')
      return change({
        comment: `The gem ${name} would have been installed`,
        changes: new Map([[name, 'Installed']]),
        async apply(host) {
          await host.write(gems).install([name], args)
          return { comment: 'Gem was successfully installed' }
        },
      })
    }),
})

export const removed = defineState({
  name: 'gem.removed',
  summary: 'Keep every version of a Ruby gem uninstalled.',
  params: GEM,
  unsupported: UNSUPPORTED,
  plan: (args, probe) =>
    whenReachable(async () => {
      const { name } = args
      const isThere = async () => (await probe.read(gems).installed(args)).has(name)
      if (!(await isThere())) return converged('Gem is not installed.')
      return change({
        comment: `The gem ${name} would have been removed`,
        changes: new Map([[name, 'Removed']]),
        async apply(host) {
          // gem reports success for one that came with Ruby, and leaves it.
          const said = await host.write(gems).uninstall([name], args)
          if (await isThere()) return { comment: `Could not remove gem: ${said.trim()}`, changes: {}, failed: true }
          return { comment: 'Gem was successfully removed.' }
        },
      })
    }),
})
