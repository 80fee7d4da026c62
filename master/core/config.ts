import { hostname } from 'node:os'
import { join } from 'node:path'
import { loadConfigWithSdb } from '../../modules/secrets/sdb/load-config.ts'
import { type LoadedConfig, loadConfig } from '../../shared/config/load.ts'
import { MASTER_OPTIONS } from '../../shared/config/master-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import type { Args } from '../../shared/data/params/params.ts'
import type { Dict } from '../../shared/data/values/dict.ts'

export type MasterOptions = Args<typeof MASTER_OPTIONS>

/** No name is one that Salt uses, so the two can share `sock_dir`. */
export interface MasterPaths {
  readonly store: string
  /** Held by whoever has the store open. */
  readonly storeLock: string
  /** Names the cluster that this master has served. */
  readonly clusterPin: string
  readonly operatorSocket: string
  readonly operatorToken: string
  /** Says so while the master is short of file descriptors, and is empty otherwise. */
  readonly shortageNotice: string
  /** Holds a socket and a token for each user of `publisher_acl`. */
  readonly userSockets: string
  /** Where any user's command may sign in with `--auth`. */
  readonly signInSocket: string
}

export interface MasterConfig extends LoadedConfig {
  readonly options: MasterOptions
  readonly paths: MasterPaths
}

/** `needed` names the options that the command reads, if they are few. */
export async function openMasterConfig(
  directory: string,
  overrides?: Dict,
  needed?: readonly string[],
): Promise<MasterConfig> {
  return masterConfigOf(await loadConfigWithSdb(directory, 'master', overrides, needed))
}

/** Leaves `sdb://` URLs as they are. */
export function loadMasterConfig(directory: string, overrides?: Dict): MasterConfig {
  return masterConfigOf(loadConfig(directory, 'master', overrides))
}

export function masterConfigOf(loaded: LoadedConfig): MasterConfig {
  const options = readOptions(MASTER_OPTIONS, loaded.opts)
  const paths = {
    store: join(options.data_dir, 'store.sqlite'),
    storeLock: join(options.data_dir, 'store.lock'),
    clusterPin: join(options.data_dir, 'cluster.json'),
    operatorSocket: join(options.sock_dir, 'brine', 'socket'),
    operatorToken: join(options.sock_dir, 'brine', 'token'),
    shortageNotice: join(options.sock_dir, 'brine', 'open-files'),
    userSockets: join(options.sock_dir, 'brine-users'),
    signInSocket: join(options.sock_dir, 'brine-users', 'sign-in.socket'),
  }
  return { ...loaded, options, paths }
}

/** What the master is called where it acts as a host. */
export function masterIdOf({ id }: Pick<MasterOptions, 'id'>): string {
  return id ?? `${hostname()}_master`
}
