import type { Settings } from '../../scripts/fleet/fleet.ts'
import { Dict } from '../../shared/data/values/dict.ts'

const ROLES = ['web', 'db', 'cache', 'queue']

/** What simulated minions are like. */
export interface Plan {
  readonly ids: readonly string[]
  /** Minion options, of which `master` is required. */
  readonly settings: Settings
  /** An encoded dict. Each minion adds its `id` and a `role`. */
  readonly grains?: Uint8Array
  /** The roles that they take in turn, in place of the usual four. */
  readonly roles?: readonly string[]
  /** The payload that each `state.apply` returns. */
  readonly report?: Uint8Array
  /** With a folder, each minion keeps its key and a real journal there, and so outlives its process. */
  readonly folder?: string
}

/** What simulated Salt minions are like. They keep nothing on disk. */
export interface SaltPlan extends Pick<Plan, 'ids' | 'grains' | 'report'> {
  readonly salt: {
    readonly retPort: number
    /** In PEM. They all share it. */
    readonly privateKey: string
    /** The master's public key, for minions that have met it. */
    readonly masterKey?: string
    /** They were running under another master: they only connect, and sign in when they cannot read a publication. */
    readonly areRunning?: boolean
    /** How many requests each `state.apply` makes of the file server. */
    readonly fileRequests?: number
  }
}

export function grainsOf(
  id: string,
  index: number,
  common = Dict.of({ kernel: 'Linux' }),
  roles: readonly string[] = ROLES,
): Dict {
  return common.copy().update(Dict.of({ id, role: roles[index % roles.length] ?? null }))
}

/** What one minion has been through since its process started. */
export interface Experience {
  readonly id: string
  /** The time of each, in milliseconds since 1970. */
  readonly signIns: number[]
  /** The id of each job that it started, leaving out pings. */
  readonly runs: string[]
  /** What it logged as a warning or an error, which includes every missed deadline and lost connection. */
  readonly problems: string[]
}

/** Minion options under which a broken link is noticed, and mended, within seconds. */
export const IMPATIENT: Settings = {
  heartbeat_interval: 1,
  auth_timeout: 2,
  recon_default: 100,
  recon_max: 1000,
  random_reauth_delay: 0.5,
  return_retry_timer: 0.5,
  request_channel_tries: 10,
}
