import type { Member } from '../members/member.ts'

/** A Redis node or a Sentinel. */
export interface Server {
  /** The one spelling that is used throughout a `ClusterStatus`. */
  readonly address: string
  /** Every spelling, by name and by number. */
  readonly aliases: readonly string[]
  /** Why it could not be asked. */
  readonly fault?: string
}

export interface RedisNode extends Server {
  readonly role?: 'primary' | 'replica'
  /** A replica that is following the primary now. */
  readonly inStep?: boolean
  /** A replica that may be promoted. */
  readonly electable?: boolean
  /** How far it has got in the stream of writes. */
  readonly offset?: number
  /** Why it would refuse a write as the primary. */
  readonly refusal?: string
  /** Settings under which it can lose data. */
  readonly hazards?: readonly string[]
}

/** A server as a Sentinel remembers it. It never forgets one by itself. */
export interface Remembered {
  readonly address: string
  readonly down: boolean
}

export interface SentinelView {
  readonly primary: string
  readonly failingOver: boolean
  readonly quorum: number
  readonly peers: readonly Remembered[]
  readonly replicas: readonly Remembered[]
}

export interface Sentinel extends Server {
  /** Listed in `redis_sentinels` on this machine. */
  readonly configured: boolean
  readonly view?: SentinelView
}

export interface SeenMember extends Member {
  /** Only while the store is down: whether a master's port takes connections. */
  readonly listening?: boolean
}

/** All that could be learnt of a cluster from one machine, as plain data. Whatever judges it is a pure function. */
export interface ClusterStatus {
  /** Missing if no Sentinel names one and no node claims to be it. */
  readonly primary?: string
  readonly nodes: readonly RedisNode[]
  /** Empty under `redis_url`. */
  readonly sentinels: readonly Sentinel[]
  /** The replicas that a write needs: `min_replicas`, or the primary's `min-replicas-to-write` if that is more. */
  readonly minReplicas: number
  /** Why this machine cannot use the store although it answers, such as a wrong secret. */
  readonly refusal?: string
  readonly members: readonly SeenMember[]
  /** Records that do not open with this machine's secret. */
  readonly unreadable: readonly string[]
  /** Whether `members` came from the store just now, and not from this machine's disk. */
  readonly current: boolean
  /** The time of `members`, by Redis's clock. Missing if nothing is known of them. */
  readonly takenAt?: number
}

export function viewsOf({ sentinels }: ClusterStatus): SentinelView[] {
  return sentinels.flatMap(({ view }) => view ?? [])
}

/** The primary, if it answers and agrees that it is one. */
export function livePrimary({ nodes, primary }: ClusterStatus): RedisNode | undefined {
  return nodes.find(({ address, role }) => address === primary && role === 'primary')
}

/** How the Sentinels that answer remember a server, other than as their primary. */
export function memoriesOf(cluster: ClusterStatus, address: string): Remembered[] {
  return viewsOf(cluster).flatMap(({ peers, replicas }) =>
    [...peers, ...replicas].filter((each) => each.address === address),
  )
}
