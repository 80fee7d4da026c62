import { hostname } from 'node:os'
import type { MasterOptions } from '../../core/config.ts'
import type { Trees } from '../trees/layout.ts'

export const MISSED_HEARTBEATS = 3

/** The name of a field in Redis, where members of other releases read it. */
export const DUPLICATE_HOST = 'twin'

export type MemberRole = 'master' | 'worker'

/** What a master or a worker says of itself at each heartbeat. */
export interface MemberInfo {
  readonly role: MemberRole
  /** Tells one process from the next under the same name. */
  readonly instance: string
  readonly version: string
  readonly host: string
  /** A master's request port. */
  readonly port?: number
  readonly heartbeatMs: number
  /** The minions that are connected to a master. */
  readonly minions?: number
  /** How many pillar files it can render at once. */
  readonly threads: number
  /** Missing until they have been read for the first time. */
  readonly trees?: Trees
  /** The host of another live process that uses this name. */
  readonly [DUPLICATE_HOST]?: string
  /** Set in its last heartbeat, when it was shut down. */
  readonly stopped?: boolean
}

export interface Member extends MemberInfo {
  readonly name: string
  readonly state: 'up' | 'stopped' | 'silent'
  /** Its last heartbeat, by Redis's clock, so that the members' own clocks need not agree. */
  readonly seenAt: number
  /** Set while a master is to have no minions: the time over which they are sent away. */
  readonly drainMs?: number
}

/** The cluster as the store had it at one moment. */
export interface Roster {
  /** By Redis's clock. */
  readonly takenAt: number
  /** In order of name. */
  readonly members: readonly Member[]
  /** The names of records that do not open with this machine's `cluster_secret`. */
  readonly unreadable: readonly string[]
  /** The addresses of the primary and then of its connected replicas. */
  readonly nodes: readonly string[]
}

/** A master and a worker may share one configuration, and several masters one host. */
export function memberName({ cluster_node_name, ret_port }: MasterOptions, role: MemberRole): string {
  if (role === 'worker') return `${cluster_node_name ?? hostname()}:worker`
  return cluster_node_name ?? `${hostname()}:${ret_port}`
}

export function stateOf({ stopped, heartbeatMs }: MemberInfo, silentMs: number): Member['state'] {
  if (stopped) return 'stopped'
  return silentMs > MISSED_HEARTBEATS * heartbeatMs ? 'silent' : 'up'
}

export function membersUp(members: readonly Member[], role: MemberRole): Member[] {
  return members.filter((member) => member.role === role && member.state === 'up')
}
