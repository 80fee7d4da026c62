import { onTestFinished } from 'vitest'
import { minionConfig } from '../../../minion/config/minion-config.ts'
import { loadCredentials } from '../../../minion/link/credentials.ts'
import { Link } from '../../../minion/link/link.ts'
import type { Settings } from '../../../scripts/fleet/fleet.ts'
import type { FaultProxy } from '../../../scripts/fleet/proxy.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { QUICK } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

/** A daemon's link in this process, so that a test can make requests on it. No heartbeat interferes unless asked to. */
export async function linkThrough(proxy: FaultProxy, settings: Settings = {}) {
  const opts = { ...QUICK, master: proxy.address, heartbeat_interval: 3600, auth_timeout: 60, ...settings }
  const { options } = minionConfig(fromPlain(opts) as Dict)
  const credentials = await loadCredentials(scratch())
  const link = new Link({ id: 'web1', role: 'daemon', options, credentials, log: silentLogger })
  onTestFinished(() => link.close())
  return { link, credentials }
}
