import { join } from 'node:path'
import { isMasterless, MINION_OPTIONS } from '../../shared/config/minion-options.ts'
import { PILLAR_OPTIONS } from '../../shared/config/pillar-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import type { Args } from '../../shared/data/params/params.ts'
import { decodeDict } from '../../shared/data/values/codec.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'

const OPTIONS = { ...MINION_OPTIONS, pillarenv: PILLAR_OPTIONS.pillarenv }

export type MinionOptions = Args<typeof OPTIONS>

/** Where a minion keeps things. No name is one that Salt uses, so the two can share `cachedir`. */
interface MinionPaths {
  readonly staticGrains: string
  readonly fileCache: string
  readonly extensions: string
  readonly extensionVersions: string
  readonly data: string
  readonly journal: string
  readonly eventSpool: string
  readonly daemonLock: string
}

export interface MinionConfig {
  readonly id: string
  readonly masterless: boolean
  readonly opts: Dict
  readonly options: MinionOptions
  readonly paths: MinionPaths
}

/** The typed view of a loaded configuration, whose `id` is settled. */
export function minionConfig(opts: Dict): MinionConfig {
  const options = readOptions(OPTIONS, opts)
  const data = join(options.data_dir, 'agent')
  return {
    id: str(opts.get('id') ?? ''),
    masterless: isMasterless(opts),
    opts,
    options,
    paths: {
      staticGrains: join(str(opts.get('config_dir') ?? ''), 'grains'),
      fileCache: join(options.cachedir, 'by-hash'),
      extensions: join(options.cachedir, 'extensions'),
      extensionVersions: join(options.cachedir, 'extension-versions'),
      data,
      journal: join(options.data_dir, 'journal-v1'),
      eventSpool: join(options.data_dir, 'events-v1'),
      daemonLock: join(options.data_dir, 'daemon.lock'),
    },
  }
}

/** The same configuration, with the options that the master sets for its minions. */
export function withMasterSettings(config: MinionConfig, settings: Uint8Array | undefined): MinionConfig {
  return settings === undefined ? config : minionConfig(config.opts.copy().update(decodeDict(settings)))
}
