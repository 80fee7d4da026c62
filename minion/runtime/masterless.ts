import { RootsSource } from '../../shared/files/roots.ts'
import { openExtensions } from '../../states/extensions/open.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import type { Upstream } from './upstream.ts'

export function masterlessUpstream(config: MinionConfig): Upstream {
  return {
    files: new RootsSource(config.options.file_roots),
    async fetchPillar(query, context) {
      const { compilePillar } = await import('../../modules/pillar/compile.ts')
      const { opts, grains, log, noteSecret } = context.environment
      return compilePillar({ opts, grains, log, query, openExtensions, noteSecret })
    },
    grainsChanged: async () => {},
    report: () => {},
  }
}
