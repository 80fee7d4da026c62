import { oneLine } from '../../../shared/base/text/terminal.ts'
import { counted, duration } from '../../../shared/base/text/words.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { whyUnfit } from '../members/tree-differences.ts'
import { showAddress } from '../redis/settings.ts'
import { type ClusterStatus, livePrimary, type RedisNode, type SeenMember, type Sentinel } from './cluster-status.ts'
import { type ClusterState, clusterState, findingsOf } from './findings.ts'
import { failuresTolerated, type Tolerance, tolerance, votes } from './quorum.ts'

const DIGEST_CHARACTERS = 8

const HEADLINES: Readonly<Record<ClusterState, string>> = {
  healthy: 'The cluster is healthy.',
  degraded: 'The cluster is DEGRADED: jobs run, but something has failed.',
  down: 'The cluster is DOWN: no job can start. Running jobs finish, and their reports wait on the minions.',
}

export type Status = ReturnType<typeof statusOf>

/** What `cluster.status` returns. Every field is always there, as null where it is not known. */
export function statusOf(cluster: ClusterStatus) {
  const findings = findingsOf(cluster)
  const state = clusterState(findings)
  const spare = tolerance(cluster)
  const membersWith = (role: SeenMember['role']) =>
    cluster.members.filter((member) => member.role === role).map((member) => memberRow(member, cluster))
  return {
    state,
    failures_tolerated: state === 'down' ? 0 : failuresTolerated(spare),
    tolerance: toleranceRow(spare),
    findings: findings.map((finding) => ({ ...finding })),
    members_current: cluster.current,
    members_as_of: cluster.takenAt === undefined ? null : new Date(cluster.takenAt).toISOString(),
    masters: membersWith('master'),
    workers: membersWith('worker'),
    redis: cluster.nodes.map((node) => nodeRow(node, cluster)),
    min_replicas: cluster.minReplicas,
    sentinels: cluster.sentinels.map(sentinelRow),
    quorum: cluster.sentinels.length === 0 ? null : { ...votes(cluster) },
  } satisfies Plain
}

function toleranceRow({ masters, redis, sentinels }: Tolerance) {
  return {
    masters: Math.max(0, masters),
    redis: Math.max(0, redis),
    sentinels: sentinels === undefined ? null : Math.max(0, sentinels),
  }
}

function memberRow(member: SeenMember, { current, members, takenAt = 0 }: ClusterStatus) {
  const { name, role, host, port, version, trees, listening, drainMs } = member
  const common = {
    name,
    state: current ? member.state : portState(listening),
    address: port === undefined ? host : showAddress({ host, port }),
    version,
    silent_seconds: Math.max(0, Math.floor((takenAt - member.seenAt) / 1000)),
    trees: { files: trees?.files ?? null, pillar: trees?.pillar ?? null, options: trees?.options ?? null },
  }
  const live = current && member.state === 'up'
  return role === 'master'
    ? { ...common, minions: live || !current ? (member.minions ?? 0) : 0, drained: drainMs !== undefined }
    : { ...common, threads: member.threads, unfit: (live && whyUnfit(member, members)) || null }
}

function portState(listening: boolean | undefined): string {
  if (listening === undefined) return 'unknown'
  return listening ? 'listening' : 'unreachable'
}

function nodeRow({ address, role, fault, inStep, offset }: RedisNode, cluster: ClusterStatus) {
  const head = livePrimary(cluster)?.offset ?? 0
  return {
    address,
    state: fault === undefined ? 'up' : 'unreachable',
    role: role ?? (address === cluster.primary ? 'primary' : null),
    in_step: role === 'replica' || inStep ? inStep === true : null,
    lag_bytes: inStep && offset !== undefined ? Math.max(0, head - offset) : null,
    fault: fault ?? null,
  }
}

function sentinelRow({ address, fault, view }: Sentinel) {
  return { address, state: view ? 'up' : 'unreachable', primary: view?.primary ?? null, fault: fault ?? null }
}

/** The overall state and what to do come first, and the detail after. */
export function statusText(status: Status): string {
  const { state, findings, quorum, members_current, members_as_of } = status
  const lastKnown = members_as_of === null ? ' (not known here)' : ` (as last known, at ${members_as_of})`
  const asOf = members_current ? '' : lastKnown
  const count = quorum && ` (${quorum.up} of ${quorum.known} up, ${quorum.needed} needed for a failover)`
  const paragraphs = [
    [HEADLINES[state], ...(state === 'down' ? [] : [toleranceText(status)])],
    findings.flatMap(({ severity, problem, next }) => [
      `${severity.toUpperCase().padEnd(9)} ${problem}`,
      `    next: ${next}`,
    ]),
    [`Masters${asOf}`, ...table(status.masters.map(memberCells))],
    status.workers.length === 0 ? [] : [`Workers${asOf}`, ...table(status.workers.map(memberCells))],
    [`Redis (a write needs ${counted(status.min_replicas, 'replica')})`, ...table(status.redis.map(nodeCells))],
    count === null ? [] : [`Sentinels${count}`, ...table(status.sentinels.map(sentinelCells))],
  ]
  const shown = paragraphs.filter((lines) => lines.length > 0)
  return `${shown.map((lines) => lines.map(oneLine).join('\n')).join('\n\n')}\n`
}

export function moreFailures(count: number): string {
  return count === 0 ? 'no more failures' : counted(count, 'more failure')
}

function toleranceText({ failures_tolerated, tolerance: { masters, redis, sentinels } }: Status): string {
  const last = sentinels === null ? 'and no Sentinel to replace the primary' : `Sentinels ${sentinels}`
  return `It can take ${moreFailures(failures_tolerated)}. To spare: masters ${masters}, Redis nodes ${redis}, ${last}.`
}

function memberCells(row: Status['masters'][number]): string[] {
  const { name, state, address, version, trees } = row
  const digests = Object.entries(trees).flatMap(([kind, digest]) =>
    digest === null ? [] : [`${kind} ${digest.slice(0, DIGEST_CHARACTERS)}`],
  )
  return [
    name,
    ['silent', 'stopped'].includes(state) ? `${state} ${duration(row.silent_seconds * 1000)}` : state,
    address,
    version,
    'minions' in row
      ? `${counted(row.minions, 'minion')}${row.drained ? ', drained' : ''}`
      : counted(row.threads, 'thread'),
    digests.join(', '),
  ]
}

function nodeCells({ address, state, role, in_step, lag_bytes, fault }: Status['redis'][number]): string[] {
  const progress = in_step ? `in step, ${lag_bytes} bytes behind` : 'not in step'
  return [address, state, role ?? '', fault ?? (in_step === null ? '' : progress)]
}

function sentinelCells({ address, state, primary, fault }: Status['sentinels'][number]): string[] {
  return [address, state, fault ?? `names ${primary}`]
}

function table(rows: readonly (readonly string[])[]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0))
  return rows.map((row) => `  ${row.map((cell, column) => cell.padEnd(width(column))).join('  ')}`.trimEnd())
}
