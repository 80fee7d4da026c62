import { bareContext, SaltHost } from '../../../modules/extensions/salt-host.ts'
import { mirrorExtensions, watchedCode } from '../../../modules/pillar/compile/tree-extensions.ts'
import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { mapOf, nonEmptyText, oneOrMore, readAs } from '../../../shared/data/params/types.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { pinRoots } from '../../../shared/system/files/pins.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Minion } from './service.ts'

const MIRROR = { name: 'tops-extensions', kinds: ['tops', 'utils'] } as const

/** A `master_tops` module of Salt's, or one in the tree's `_tops`. It reads its own settings from `__opts__`. */
export async function openSaltTop(name: string, opts: Dict, log: Logger) {
  const settings = readPillarSettings(opts)
  const folder = await mirrorExtensions(settings, watchedCode(await pinRoots(settings)), MIRROR)
  const host = SaltHost.for(opts, `option 'master_tops': '${name}'`, folder)
  const context = await bareContext(settings.publicOpts.copy().set('__role', 'master'), log)
  return {
    exists: () => host.defines(context, 'tops', `${name}.top`),

    async assignedTo({ id, grains: reported }: Minion, timeoutMs: number): Promise<Map<string, string[]>> {
      const grains = reported.copy().set('id', id)
      const minion = Dict.of({ opts: Dict.of({ id, grains, saltenv: null, pillarenv: null }), grains })
      let isLate = false
      const deadline = setTimeout(() => {
        isLate = true
        void host.kill()
      }, timeoutMs)
      try {
        const found = await host.call(context, 'tops', `${name}.top`, [], minion)
        return new Map(isTruthy(found) ? readAs(mapOf(oneOrMore(nonEmptyText)), found, 'its result') : [])
      } catch (error) {
        throw isLate ? new BrineError('limit', `it gave no answer within ${timeoutMs / 1000} s`) : error
      } finally {
        clearTimeout(deadline)
      }
    },
  }
}
