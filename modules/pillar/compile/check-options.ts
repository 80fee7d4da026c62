import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { BUILT_IN_SOURCES } from '../external/sources.ts'
import { readPillarSettings } from '../settings.ts'

/** Throws if pillar cannot be compiled as configured, so that a daemon stops before it serves part of it. */
export async function checkPillarOptions(opts: Dict): Promise<void> {
  const settings = readPillarSettings(opts)
  const custom = settings.externalSources.filter(({ kind }) => kind === 'module')
  // A module in gitfs may not have been fetched yet. If it never comes, each pillar fails.
  if (custom.length === 0 || settings.fileserver_backend.includes('gitfs')) return
  const { pillarModuleNames } = await import('./tree-extensions.ts')
  const known = await pillarModuleNames(settings)
  const missing = custom.find(({ name }) => !known.includes(name))
  if (missing === undefined) return
  throw new BrineError(
    'unsupported',
    `option 'ext_pillar': '${missing.name}' is neither built in (${BUILT_IN_SOURCES.join(', ')}) nor a module in ` +
      `_pillar of file_roots.${didYouMean(missing.name, [...BUILT_IN_SOURCES, ...known])}`,
  )
}
