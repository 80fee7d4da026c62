import type { Member } from '../../../../master/cluster/members/member.ts'
import type { ClusterStatus, RedisNode, Sentinel } from '../../../../master/cluster/status/cluster-status.ts'

export interface Sketch {
  /** One letter for each: `u` is up, `x` is dead, and `h` is hidden from this machine although the Sentinels reach it. */
  readonly sentinels?: string
  /** The first is the primary. A replica may also be `l`, lagging, or `n`, never to be promoted. */
  readonly nodes?: string
  /** May also be `d`, drained. */
  readonly masters?: string
  readonly workers?: string
  readonly quorum?: number
  readonly minReplicas?: number
}

const NOW = 1_800_000_000_000
const FAULT = 'it does not answer'
export const TREES = { files: 'f', pillar: 'p', options: 'o' }

/** Sentinels are s1:1, s2:1 and so on; nodes r1:1, r2:1; masters m1, m2; workers w1, w2. */
export function clusterOf(sketch: Sketch): ClusterStatus {
  const { sentinels = 'uuu', nodes = 'uuu', masters = 'uu', workers = '', quorum = 2 } = sketch
  const named = (prefix: string, marks: string) =>
    Array.from(marks, (mark, index) => ({ mark, address: `${prefix}${index + 1}:1`, down: mark === 'x' }))
  const server = ({ address }: { address: string }) => ({ address, aliases: [address, `alias-of-${address}`] })
  const current = nodes.startsWith('u')
  return {
    primary: 'r1:1',
    minReplicas: sketch.minReplicas ?? (sentinels === '' ? 0 : 1),
    nodes: named('r', nodes).map(({ mark, ...each }, index): RedisNode => {
      if ('xh'.includes(mark)) return { ...server(each), fault: FAULT, inStep: current && mark === 'h' }
      if (index === 0) return { ...server(each), role: 'primary' }
      return {
        ...server(each),
        role: 'replica',
        inStep: current && mark !== 'l',
        electable: mark !== 'n',
        offset: index,
      }
    }),
    sentinels: named('s', sentinels).map((each, _index, all): Sentinel => {
      if (each.mark !== 'u') return { ...server(each), configured: true, fault: FAULT }
      const peers = all.filter((other) => other !== each)
      const view = { primary: 'r1:1', failingOver: false, quorum, peers, replicas: named('r', nodes).slice(1) }
      return { ...server(each), configured: true, view }
    }),
    members: [...membersOf('master', masters), ...membersOf('worker', workers)],
    unreadable: [],
    current,
    takenAt: NOW,
  }
}

export function membersOf(role: Member['role'], marks: string): Member[] {
  return Array.from(marks, (mark, index) => ({
    ...{ role, name: `${role[0]}${index + 1}`, instance: `${role}${index}`, version: '1.0.0', host: 'host' },
    ...{ heartbeatMs: 2000, minions: 10, threads: 5, trees: TREES },
    state: mark === 'x' ? 'silent' : 'up',
    seenAt: mark === 'x' ? NOW - 180_000 : NOW,
    drainMs: mark === 'd' ? 1000 : undefined,
  }))
}
