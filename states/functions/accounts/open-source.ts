import { fileSources } from '../../../modules/files/sources/backend.ts'
import type { SourceOptions } from '../../../modules/files/sources/params.ts'
import type { Source } from '../../../modules/files/sources/sources.ts'
import { hasCode } from '../../../shared/base/errors/brine-error.ts'
import { blocked, type Plan } from '../../api/plan.ts'
import type { Probe } from '../../api/state.ts'

/** Plans from a source, or is blocked if that is one which an earlier state might yet supply. */
export async function planFromSource(
  probe: Probe,
  url: string,
  options: SourceOptions,
  plan: (source: Source) => Promise<Plan>,
): Promise<Plan> {
  try {
    return await plan(await probe.read(fileSources).open([{ url }], { ...options, saltenv: probe.origin.saltenv }))
  } catch (error) {
    if (hasCode(error, 'unavailable')) return blocked(error.message)
    throw error
  }
}
