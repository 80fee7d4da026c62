import { resolve } from 'node:path'
import { BrineError, describeError, isExpected } from '../../../shared/base/errors/brine-error.ts'
import { type ConfigFiles, type Role, subjectOf } from '../../../shared/config/config-files.ts'
import type { ConfigFault } from '../../../shared/config/faults.ts'
import { DECLARED_OPTIONS } from '../../../shared/config/load.ts'
import { type SdbUrl, sdbUrlsIn } from '../../../shared/config/sdb-urls.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { VaultSettings } from '../vault/settings.ts'
import { Sdb } from './database.ts'

interface Loading {
  readonly directory: string
  readonly role: Role
  readonly overrides: Dict
  /** Under `root_dir`. A driver of Salt's needs it. */
  readonly cachedir: Value
}

/** In the order in which they are looked up. Any other driver comes last, since these may hold its credentials. */
const LOCAL_DRIVERS = ['env', 'yaml']

/**
 * Replaces the `sdb://` URLs in the settings, and gives the places where it did. Those that need a minion's pillar, or a
 * token from its master, are left for `config.get` to look up.
 */
export async function resolveSettings(
  files: ConfigFiles,
  { directory, role, overrides, cachedir }: Loading,
): Promise<{ places: Value[][]; warnings: string[]; faults: ConfigFault[] }> {
  const places: Value[][] = []
  const warnings: string[] = []
  const faults: ConfigFault[] = []
  const currentOpts = (): Dict =>
    files.settings
      .copy()
      .update(overrides)
      .update(Dict.of({ __role: role, config_dir: resolve(directory), cachedir }))

  async function lookUp({ url, option, place, replace }: SdbUrl, wanted: string | undefined): Promise<void> {
    const opts = currentOpts()
    const sdb = Sdb.own({ opts, log: { warning: (message) => warnings.push(String(message)) } })
    const driver = (await sdb.find(url))?.driver
    if (wanted !== undefined && driver !== wanted) return
    const needsMaster = role === 'minion' && driver === 'vault' && !new VaultSettings(opts).isLocal
    if (driver !== undefined && !needsMaster) {
      const value = await sdb.get(url)
      if (value === null) warnings.push(`${subjectOf(files, option)}: ${url} has no value`)
      replace(value)
      places.push(place)
    } else if (role === 'master' || Object.hasOwn(DECLARED_OPTIONS[role], option)) {
      const reason = needsMaster
        ? "it is needed before the master can issue a token. Set 'vault:config_location' to local"
        : 'it must be sdb://PROFILE/KEY, where the profile is an option that has a driver'
      throw new BrineError('invalid', reason)
    }
  }

  for (const driver of [...LOCAL_DRIVERS, undefined]) {
    for (const found of sdbUrlsIn(files.settings)) {
      await lookUp(found, driver).catch((error: unknown) => {
        if (!isExpected(error)) throw error
        const message = `${subjectOf(files, found.option)}: cannot look up ${found.url}: ${describeError(error)}`
        faults.push({ option: found.option, error: new BrineError('failed', message) })
        found.replace(null)
      })
    }
  }
  return { places, warnings, faults }
}
