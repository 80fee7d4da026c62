import { Sdb } from '../../../modules/secrets/sdb/database.ts'
import { isBuiltInDriver } from '../../../modules/secrets/sdb/drivers.ts'
import { DECLARED_OPTIONS, type InspectedConfig } from '../../../shared/config/load.ts'
import { sdbUrlsIn } from '../../../shared/config/sdb-urls.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import type { Gap } from './gaps.ts'
import { placeOfOption } from './installation.ts'
import type { Setting } from './setting.ts'

/** Checks that each `sdb://` URL of the configuration has a profile and a driver. No value is looked up. */
export async function checkSdbUrls({ installation: { master, minions }, gaps }: Setting): Promise<void> {
  const ids = minions.map(({ id }) => id)
  for (const gap of master ? await gapsIn(master, 'master') : []) gaps.add(gap, ids)
  for (const { id, config } of minions)
    for (const gap of config ? await gapsIn(config, 'minions') : []) gaps.add(gap, [id])
}

async function gapsIn({ settings, files }: InspectedConfig, side: Gap['side']): Promise<Gap[]> {
  const sdb = Sdb.own({ opts: settings, log: silentLogger })
  const gaps: Gap[] = []
  for (const { url, option } of sdbUrlsIn(settings)) {
    const driver = (await sdb.find(url))?.driver
    const about = { side, weight: 'fault', place: placeOfOption(files, option, url) } as const
    // A minion's other options are looked up later, when the profile may be in its pillar.
    const isNeededAtStart = side === 'master' || Object.hasOwn(DECLARED_OPTIONS.minion, option)
    if (driver === undefined && isNeededAtStart) {
      const advice = 'Brine would not start. Add the profile, or write the value itself.'
      gaps.push({ ...about, problem: `option '${option}': ${url} names no sdb profile, or no key`, advice })
    } else if (driver !== undefined && !isBuiltInDriver(driver)) {
      const problem = `option '${option}': the sdb driver '${driver}' is not built in`
      gaps.push({ ...about, problem, lacks: { kind: 'sdb', name: driver } })
    }
  }
  return gaps
}
