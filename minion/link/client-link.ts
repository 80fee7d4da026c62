import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import { loadCredentials } from './credentials.ts'
import { Link } from './link.ts'

/** A link that only makes requests, beside the daemon's. It is not started yet. */
export async function clientLink({ id, options }: MinionConfig, log: Logger): Promise<Link> {
  return new Link({ id, role: 'client', options, log, credentials: await loadCredentials(options.pki_dir) })
}
