import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../../shared/base/errors/suggest.ts'
import { INSTALL_SALT, saltPythonOf } from '../../../shared/config/python-options.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { BUILT_IN_SOURCES } from '../external/sources.ts'
import { readPillarSettings } from '../settings.ts'

/** Throws if pillar cannot be compiled as configured, so that a daemon stops before it serves part of it. */
export async function checkPillarOptions(opts: Dict): Promise<void> {
  const settings = readPillarSettings(opts)
  const custom = settings.externalSources.filter(({ kind, refusal }) => kind === 'module' || refusal !== undefined)
  // A module in gitfs may not have been fetched yet. If it never comes, each pillar fails.
  if (custom.length === 0 || settings.fileserver_backend.includes('gitfs')) return
  const { pillarModuleNames } = await import('./tree-extensions.ts')
  const known = await pillarModuleNames(settings)
  for (const { name, refusal } of custom) {
    if (refusal !== undefined && !known.includes(name)) throw refusal
    if (known.includes(name) || (await isInSalt(name, settings.publicOpts))) continue
    const hasSalt = saltPythonOf(opts) !== undefined
    const advice = didYouMean(name, [...BUILT_IN_SOURCES, ...known]) || (hasSalt ? '' : ` For others, ${INSTALL_SALT}.`)
    throw new BrineError(
      'unsupported',
      `option 'ext_pillar': '${name}' is neither built in (${BUILT_IN_SOURCES.join(', ')}) nor a module in ` +
        `_pillar of file_roots${hasSalt ? " or of Salt's" : ''}.${advice}`,
    )
  }
}

async function isInSalt(name: string, opts: Dict): Promise<boolean> {
  if (saltPythonOf(opts) === undefined) return false
  const { bareContext, SaltHost } = await import('../../extensions/salt-host.ts')
  return SaltHost.for(opts, name).defines(await bareContext(opts, silentLogger), 'pillar', `${name}.ext_pillar`)
}
