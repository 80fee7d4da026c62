import type { Logger } from '../../../shared/log/logger.ts'
import type { MasterOptions } from '../../config/master-config.ts'
import { clusterSettings } from '../settings.ts'
import { NO_PEERS, type Peers } from './peers.ts'

/** Open this before reading the store, so that no change falls in between. */
export async function openPeers(options: MasterOptions, log: Logger): Promise<Peers> {
  const settings = clusterSettings(options)
  if (settings === undefined) return NO_PEERS
  const { RedisPeers } = await import('./redis-peers.ts')
  return RedisPeers.open(settings, log)
}
