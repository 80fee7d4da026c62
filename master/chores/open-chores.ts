import type { Logger } from '../../shared/log/logger.ts'
import { clusterSettings } from '../cluster/settings.ts'
import type { MasterOptions } from '../config/master-config.ts'
import type { Chores } from './chores.ts'
import { LocalChores } from './local-chores.ts'

export async function openChores(options: MasterOptions, log: Logger): Promise<Chores> {
  const settings = clusterSettings(options)
  if (settings === undefined) return new LocalChores(log)
  const { SharedChores } = await import('../cluster/chores/shared-chores.ts')
  return new SharedChores(settings, log)
}
