import { describe, expect, test } from 'vitest'
import {
  type Assessment,
  findComponent,
  judgeAdding,
  judgeDraining,
  judgeRemoving,
  judgeTakingDown,
} from '../../../../master/cluster/changes/safety.ts'
import type { ClusterStatus } from '../../../../master/cluster/status/cluster-status.ts'
import { tolerance, votesNeeded } from '../../../../master/cluster/status/quorum.ts'
import { statusOf, statusText } from '../../../../master/cluster/status/show.ts'
import { clusterOf, type Sketch } from './statuses.ts'

const partsIn = (cluster: ClusterStatus, names: string) => names.split(',').map((name) => findComponent(cluster, name))
const said = ({ safe, reason, steps }: Assessment) => [safe ? 'safe' : 'unsafe', reason, ...steps].join(' / ')

test.each([
  [1, 1, 1],
  [2, 1, 2],
  [3, 1, 2],
  [3, 2, 2],
  [3, 3, 3],
  [4, 2, 3],
  [5, 2, 3],
  [5, 4, 4],
])('with %i Sentinels known and a quorum of %i, a failover needs %i', (known, quorum, needed) => {
  expect(votesNeeded(known, quorum)).toBe(needed)
})

test.each<[Sketch, masters: number, redis: number, sentinels: number | undefined]>([
  [{}, 1, 1, 1],
  [{ masters: 'uuux' }, 2, 1, 1],
  [{ masters: 'ud' }, 1, 1, 1],
  [{ masters: 'xx' }, -1, 1, 1],
  [{ sentinels: 'uux' }, 1, 1, 0],
  [{ sentinels: 'uuh' }, 1, 1, 0],
  // A replacement that was added before the dead one was removed has bought nothing.
  [{ sentinels: 'uuxu' }, 1, 1, 0],
  [{ sentinels: 'uxx' }, 1, 0, -1],
  [{ sentinels: 'uxx', quorum: 1 }, 1, 0, -1],
  [{ sentinels: 'xxx' }, 1, 0, -1],
  [{ sentinels: 'uu', quorum: 1 }, 1, 1, 0],
  [{ sentinels: 'uuu', quorum: 3 }, 1, 1, 0],
  [{ sentinels: 'uuuuu', nodes: 'uuuu', masters: 'uuu' }, 2, 2, 2],
  [{ nodes: 'uu' }, 1, 0, 1],
  [{ nodes: 'uu', minReplicas: 0 }, 1, 1, 1],
  [{ nodes: 'uuu', minReplicas: 2 }, 1, 0, 1],
  [{ nodes: 'uul' }, 1, 0, 1],
  [{ nodes: 'uxx' }, 1, -1, 1],
  [{ nodes: 'unn' }, 1, 0, 1],
  [{ nodes: 'uunn' }, 1, 1, 1],
  [{ nodes: 'xuu' }, -1, -1, 1],
  [{ sentinels: '', nodes: 'uuu' }, 1, 0, undefined],
])('%j has to spare: masters %i, Redis nodes %i, Sentinels %s', (sketch, masters, redis, sentinels) => {
  expect(tolerance(clusterOf(sketch))).toEqual({ masters, redis, sentinels })
})

test.each<[Sketch, string, RegExp]>([
  [{}, 'm1', /^safe.*no more failures.*cluster\.drain m1/],
  [{ masters: 'uuu' }, 'm1', /^safe.*1 more failure /],
  [{}, 'm1,m2', /^unsafe.*no master would be left.*start another/],
  [{ masters: 'ux' }, 'm1', /^unsafe.*no master would be left.*m2 has been silent/],
  [{ masters: 'ux' }, 'm2', /^safe.*down already/],
  [{ workers: 'u' }, 'w1', /^safe/],
  [{}, 's1:1', /^safe/],
  [{}, 'alias-of-s1:1', /^safe/],
  [{}, 's1:1,s2:1', /^unsafe.*1 of 3 up, 2 needed/],
  [{ sentinels: 'uux' }, 's1:1', /^unsafe.*1 of 3 up, 2 needed.*remove first, then add/],
  [{ sentinels: 'uuxu' }, 's1:1', /^unsafe.*2 of 4 up, 3 needed/],
  [{ sentinels: 'uxx' }, 'm1', /^safe/],
  [{}, 'r1:1', /^safe.*SENTINEL FAILOVER/],
  [{}, 'm1,r1:1,s1:1', /^safe/],
  [{ sentinels: 'uxx' }, 'r1:1', /^unsafe.*no quorum to replace/],
  [{ nodes: 'uu' }, 'r1:1', /^unsafe.*needs 1 replica, and 0 would be left.*add a replica/],
  [{ nodes: 'unn' }, 'r1:1', /^unsafe.*no replica could take over/],
  [{ nodes: 'uux' }, 'r2:1', /^unsafe.*writes would stop/],
  [{ nodes: 'uul' }, 'r3:1', /^safe/],
  [{ sentinels: '' }, 'r1:1', /^unsafe.*without Sentinels/],
  [{ nodes: 'xuu' }, 'r2:1', /^unsafe.*store is down/],
])('in %j, taking down %s is %s', (sketch, names, expected) => {
  const cluster = clusterOf(sketch)
  expect(said(judgeTakingDown(cluster, partsIn(cluster, names)))).toMatch(expected)
})

test.each<[Sketch, Parameters<typeof judgeAdding>[1], RegExp]>([
  [{}, 'sentinel', /^safe.*sentinel monitor <name> r1 1 2/],
  [{ sentinels: 'uux' }, 'sentinel', /^unsafe.*remove first: brine-run cluster\.remove s3:1 \/ then add/],
  [{ sentinels: 'uxx' }, 'sentinel', /^unsafe.*no quorum.*neither add nor reset/],
  [{ sentinels: '' }, 'sentinel', /^unsafe.*redis_url/],
  [{ nodes: 'uux' }, 'sentinel', /^safe/],
  [{ nodes: 'uxx' }, 'replica', /^safe.*replicaof r1 1/],
  [{ nodes: 'xuu' }, 'replica', /^unsafe.*no primary/],
  [{ masters: 'xx' }, 'master', /^safe/],
  [{ nodes: 'xuu' }, 'worker', /^unsafe/],
])('in %j, adding a %s is %s', (sketch, kind, expected) => {
  expect(said(judgeAdding(clusterOf(sketch), kind))).toMatch(expected)
})

test.each<[Sketch, string, RegExp]>([
  [{ masters: 'ux' }, 'm2', /^safe/],
  [{ masters: 'ux', sentinels: 'uxx', nodes: 'uux' }, 'm2', /^safe/],
  [{ masters: 'xx' }, 'm2', /^safe/],
  [{ masters: 'xx' }, 'm1,m2', /^unsafe.*no master would be left/],
  [{ masters: 'u' }, 'm1', /^unsafe.*running, and without it no master would be left/],
  [{}, 'm1', /^unsafe.*would come back.*drain m1.*stop it \/ then remove it/],
  [{ workers: 'x' }, 'w1', /^safe/],
  [{ sentinels: 'uux', nodes: 'uux' }, 's3:1,r3:1', /^safe/],
  [{ sentinels: 'uuxu' }, 's3:1', /^safe/],
  [{ sentinels: 'uux' }, 's1:1', /^unsafe.*no quorum.*remove first, then add/],
  [{ sentinels: 'uuh' }, 's3:1', /^unsafe.*is running/],
  [{ sentinels: 'uuuhx' }, 's5:1', /^unsafe.*s4:1 can be reached from some places/],
  // Reset, the lone survivor would be a majority of one.
  [{ sentinels: 'uxx', quorum: 1 }, 's2:1,s3:1', /^unsafe.*electing a primary of their own/],
  [{ sentinels: 'uxx', nodes: 'uux' }, 'r3:1', /^unsafe.*no quorum/],
  [{ sentinels: 'uux', quorum: 1 }, 's3:1', /^unsafe.*quorum 2/],
  [{ sentinels: 'uux', quorum: 3 }, 's3:1', /^unsafe.*no quorum/],
  [{ sentinels: '', nodes: 'ux' }, 'r2:1', /^unsafe.*drops it by itself/],
  [{ nodes: 'xuu' }, 'r1:1', /^unsafe.*store is down/],
])('in %j, removing %s is %s', (sketch, names, expected) => {
  const cluster = clusterOf(sketch)
  expect(said(judgeRemoving(cluster, partsIn(cluster, names)))).toMatch(expected)
})

test.each<[string, RegExp]>([
  ['uu', /^safe.*m2/],
  ['u', /^unsafe.*last master/],
  ['ux', /^unsafe.*last master.*start another/],
  ['ud', /^unsafe.*last master.*drain m2 undo=True/],
])('with masters %s, draining the first is %s', (masters, expected) => {
  const cluster = clusterOf({ masters })
  expect(said(judgeDraining(cluster, findComponent(cluster, 'm1')))).toMatch(expected)
})

test('a name that is not in the cluster is an error, never safe', () => {
  expect(() => findComponent(clusterOf({}), 'm3')).toThrow(/'m3' is not in the cluster, which has m1, m2, r1:1/)
})

describe('status', () => {
  test.each<[Sketch, string, number, RegExp?]>([
    [{}, 'healthy', 1],
    [{ sentinels: '', nodes: 'u' }, 'healthy', 0],
    [{ sentinels: '', nodes: 'uh', minReplicas: 1 }, 'healthy', 0],
    [{ nodes: 'uhh' }, 'degraded', 0, /r2:1 is out.*Sentinels still reach it/],
    [{ masters: 'ud' }, 'healthy', 1, /m2 is drained .*undo=True/],
    [{ masters: 'uux' }, 'degraded', 1, /m3 has been silent for 3 min .*cluster\.remove m3/],
    [{ sentinels: 'uux' }, 'degraded', 0, /s3:1 is out.*remove first, then add: brine-run cluster\.remove s3:1/],
    [{ sentinels: 'uuh' }, 'degraded', 0, /Sentinels still reach it/],
    [{ sentinels: 'uxx' }, 'degraded', 0, /no quorum \(1 of 3 up, 2 needed\).*neither add nor reset/],
    [{ nodes: 'uul' }, 'degraded', 0, /r3:1 is not in step/],
    [{ nodes: 'uxx' }, 'down', 0, /no write is acknowledged.*replicaof r1 1/],
    [{ nodes: 'xuu' }, 'down', 0, /r1:1 is out.* wait: the Sentinels can replace it/],
    [{ nodes: 'xuu', sentinels: 'uxx' }, 'down', 0, /stopped Sentinels.*cluster\.recover replica=r3:1/],
    [{ nodes: 'xxx' }, 'down', 0, /cluster\.recover backup=FILE/],
    [{ nodes: 'xxx', sentinels: 'xxx' }, 'down', 0, /first ask from another machine.*cluster\.recover/],
    [{ masters: 'xx' }, 'down', 0, /no master is running/],
  ])('%j is %s, and can take %i more', (sketch, state, failures, first) => {
    const status = statusOf(clusterOf(sketch))
    expect(status).toMatchObject({ state, failures_tolerated: failures })
    const findings = status.findings.map(({ problem, next }) => `${problem} ${next}`)
    if (first === undefined) expect(findings).toEqual([])
    else expect(findings[0]).toMatch(first)
  })

  test('a wrong password is not taken for a lost quorum', () => {
    const cluster = clusterOf({ sentinels: 'xxx' })
    const sentinels = cluster.sentinels.map((each) => ({ ...each, fault: 'WRONGPASS invalid username-password pair' }))
    const { findings } = statusOf({ ...cluster, sentinels })
    expect(findings[0]?.next).toBe("correct 'redis_sentinel_password'")
    expect(JSON.stringify(findings)).not.toContain('recover')
  })

  test('the text leads with the assessment and the next step', () => {
    const cluster = clusterOf({ sentinels: 'uux', masters: 'ud', workers: 'u' })
    expect(statusText(statusOf(cluster))).toMatchInlineSnapshot(`
      "The cluster is DEGRADED: jobs run, but something has failed.
      It can take no more failures. To spare: masters 1, Redis nodes 1, Sentinels 0.

      DEGRADED  the Sentinel s3:1 is out: it does not answer
          next: start it again. If it is gone for good, remove first, then add: brine-run cluster.remove s3:1
      NOTE      the master m2 is drained
          next: when it is to take minions again: brine-run cluster.drain m2 undo=True

      Masters
        m1  up  host  1.0.0  10 minions           files f, pillar p, options o
        m2  up  host  1.0.0  10 minions, drained  files f, pillar p, options o

      Workers
        w1  up  host  1.0.0  5 threads  files f, pillar p, options o

      Redis (a write needs 1 replica)
        r1:1  up  primary
        r2:1  up  replica  in step, 0 bytes behind
        r3:1  up  replica  in step, 0 bytes behind

      Sentinels (2 of 3 up, 2 needed for a failover)
        s1:1  up           names r1:1
        s2:1  up           names r1:1
        s3:1  unreachable  it does not answer
      "
    `)
  })
})

test('advice names a primary on IPv6 as Redis reads it, without brackets', () => {
  const cluster = JSON.parse(JSON.stringify(clusterOf({ nodes: 'uxx' })).replaceAll('r1:1', '[fd00::1]:6379'))
  expect(said(judgeAdding(cluster, 'replica'))).toContain("'replicaof fd00::1 6379'")
  expect(said(judgeAdding(cluster, 'sentinel'))).toContain("'sentinel monitor <name> fd00::1 6379 2'")
  expect(statusText(statusOf(cluster))).toContain("'replicaof fd00::1 6379'")
})
