import { type Role, readReadableFiles } from '../../../shared/config/config-files.ts'
import { throwFaults } from '../../../shared/config/faults.ts'
import { type InspectedConfig, inspectConfig, type LoadedConfig } from '../../../shared/config/load.ts'
import { sdbUrlsIn } from '../../../shared/config/sdb-urls.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { SDB_PLACES } from '../../../shared/secrets/stored.ts'

/** Like `loadConfig`, with each `sdb://` URL replaced by its value. */
export async function loadConfigWithSdb(...how: Parameters<typeof inspectConfigWithSdb>): Promise<LoadedConfig> {
  const { opts, settings, warnings, faults } = await inspectConfigWithSdb(...how)
  throwFaults(faults)
  return { opts, settings, warnings }
}

/**
 * A command that reads few options names them in `needed`. Unless one of those holds a URL, nothing is looked up and the
 * options that do are left out, so that the command works without the daemon's credentials.
 */
export async function inspectConfigWithSdb(
  directory: string,
  role: Role,
  overrides: Dict = new Dict(),
  needed?: readonly string[],
): Promise<InspectedConfig> {
  const asWritten = inspectConfig(directory, role, overrides)
  const options = sdbUrlsIn(asWritten.settings).map(({ option }) => option)
  if (options.length === 0) return asWritten
  const files = readReadableFiles(directory, role)
  if (!options.some((name) => needed?.includes(name) ?? true)) {
    for (const name of options) files.settings.delete(name)
    return inspectConfig(directory, role, overrides, files)
  }
  const { resolveSettings } = await import('./resolve-settings.ts')
  const cachedir = asWritten.opts.get('cachedir') ?? null
  const { places, warnings, faults } = await resolveSettings(files, { directory, role, overrides, cachedir })
  const resolved = { ...files, warnings: [...files.warnings, ...warnings], faults: [...files.faults, ...faults] }
  const inspected = inspectConfig(directory, role, overrides, resolved)
  // A minion's name is shown everywhere, wherever it came from.
  const secret = places.filter(([option]) => option !== 'id')
  inspected.opts.set(SDB_PLACES, secret)
  return inspected
}
