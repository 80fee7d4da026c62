import { checkPillarOptions } from '../../modules/pillar/compile/check-options.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { ConfigFault } from '../../shared/config/faults.ts'
import { readGitSettings } from '../../shared/config/git-remotes.ts'
import type { InspectedConfig } from '../../shared/config/load.ts'
import { MASTER_OPTIONS } from '../../shared/config/master-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { silentLogger } from '../../shared/system/log/logger.ts'
import { Acl } from '../control/access/acl.ts'
import { enabledClients } from '../control/access/api-clients.ts'
import { checkExternalAuth } from '../control/access/external-auth.ts'
import { checkTopsSources } from '../core/pillar/master-tops.ts'
import { checkAutomationOptions } from './settings.ts'

/** The options whose entries only a part of the master understands, each with what that part does as it starts. */
const CHECKS: readonly (readonly [options: readonly string[], check: (opts: Dict) => unknown])[] = [
  [['ext_pillar'], checkPillarOptions],
  [['ext_pillar'], (opts) => readGitSettings(opts.copy().set('fileserver_backend', ['roots']))],
  [['gitfs_remotes'], (opts) => readGitSettings(opts.copy().set('ext_pillar', []))],
  [['master_tops'], checkTopsSources],
  [['publisher_acl', 'publisher_acl_blacklist'], (opts) => new Acl(readOptions(MASTER_OPTIONS, opts))],
  [['external_auth'], (opts) => checkExternalAuth(readOptions(MASTER_OPTIONS, opts), silentLogger)],
  [['netapi_enable_clients'], (opts) => enabledClients(readOptions(MASTER_OPTIONS, opts))],
  [['reactor', 'schedule'], (opts) => checkAutomationOptions(readOptions(MASTER_OPTIONS, opts))],
]

/** What would stop a master whose options all have the right types. A part stops at its first fault, so each entry is tried alone. */
export async function startUpFaults({ opts }: Pick<InspectedConfig, 'opts'>): Promise<ConfigFault[]> {
  const faults: ConfigFault[] = []
  for (const [options, check] of CHECKS) {
    if ((await refusalOf(() => check(opts))) === undefined) continue
    const others = opts.copy()
    for (const option of options) others.delete(option)
    for (const option of options) {
      for (const { entry, alone } of entriesOf(opts.get(option) ?? null)) {
        const error = await refusalOf(() => check(others.copy().set(option, alone)))
        if (error !== undefined) faults.push({ option, entry, error })
      }
    }
  }
  return faults
}

async function refusalOf(check: () => unknown): Promise<BrineError | undefined> {
  try {
    await check()
    return undefined
  } catch (error) {
    if (error instanceof BrineError) return error
    throw error
  }
}

/** Each entry of a dict or a list, with the option as it would be if it had no other. */
function entriesOf(option: Value): { entry?: string; alone: Value }[] {
  if (option instanceof Dict) return Array.from(option, (pair) => ({ entry: str(pair[0]), alone: new Dict([pair]) }))
  if (!Array.isArray(option)) return []
  return option.map((item) => ({ entry: item instanceof Dict ? item.keys().map(str)[0] : undefined, alone: [item] }))
}
