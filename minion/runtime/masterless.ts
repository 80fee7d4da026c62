import { treeOptionsOf } from '../../shared/config/tree-options.ts'
import { RootsSource } from '../../shared/system/files/roots.ts'
import { openExtensions } from '../../states/extensions/open.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import type { Upstream } from './upstream.ts'

export function masterlessUpstream(config: MinionConfig): Upstream {
  const files = new RootsSource(config.options.file_roots, treeOptionsOf(config.opts))
  return {
    files,
    async fetchPillar(query, context) {
      const { compilePillar } = await import('../../modules/pillar/compile/compile.ts')
      const { opts, grains, log, noteSecret } = context.environment
      return compilePillar({ opts, grains, log, query, revision: await files.revision(), openExtensions, noteSecret })
    },
    grainsChanged: async () => {},
    report: () => {},
  }
}
