import { counted } from '../../shared/base/text/words.ts'
import { TREE_REMEDY } from '../cluster/members/tree-differences.ts'
import type { Health } from '../control/protocol/health.ts'
import type { LaneName } from '../transports/brine/dispatcher.ts'

/** One thing that can make a master slow, or fail its minions. */
export type Check = {
  readonly name: string
  readonly ok: boolean
  readonly reading: string
  /** What to change if it is not ok. */
  readonly remedy: string
}

const SLOW_WAIT_MS = 1000
const SLOW_RENDER_MS = 1000
const SLOW_LOOP_MS = 100
const REACTOR_LAG_MS = 120_000
const RETURNER_LAG_MS = 120_000
/** One failure among many requests is a fault that has passed. */
const FAILED_SHARE = 0.05
const FAULTS_SHOWN = 5
const LOW_HIT_RATE = 0.5
/** Below this, first renders outweigh everything else. */
const ENOUGH_PARTS = 100
/** The history is pruned every few seconds, so it may pass its cap for a moment. */
const OVER_CAP_FACTOR = 2
const LOW_DISK_BYTES = 256 * 2 ** 20

const LANE_REMEDIES: Readonly<Record<LaneName, string>> = {
  signIn: 'raise max_sign_ins_per_second here, or random_reauth_delay on the minions',
  heartbeat: 'raise heartbeat_interval on the minions',
  job: 'put data_dir on a disk that syncs faster, or raise lane_capacity',
  return: 'put data_dir on a disk that syncs faster, or raise lane_capacity',
  event: 'raise mine_interval, or the intervals of beacons, on the minions',
  peer: 'spread out the runs that make peer calls, or raise lane_capacity',
  file: 'keep large or unused folders out of the scan with file_ignore_glob, or raise lane_capacity',
  pillar: 'see brine-run pillar.explain MINION; raise worker_threads, or set pillar_cache: True for external sources',
}
/** Where the remedy is not that of Brine's lane of the same name. */
const SALT_LANE_REMEDIES: Readonly<Record<string, string>> = {
  'salt-signIn': 'give the master more cores, or raise random_startup_delay on the Salt minions',
  'salt-large': 'run jobs with large results in batches, or raise lane_capacity',
}

const ms = (value: number): string => `${value < 10 ? value.toFixed(1) : Math.round(value)} ms`
const megabytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MB`

export function diagnose(health: Health): Check[] {
  return [
    minionCheck(health),
    ...laneChecks(health),
    rootsCheck(health),
    ...gitChecks(health),
    ...pillarChecks(health),
    ...processChecks(health),
    ...reactorChecks(health),
    ...webhookChecks(health),
    ...returnerChecks(health),
    storeCheck(health),
    ...clusterChecks(health),
  ]
}

function minionCheck({ minions, clones, cluster }: Health): Check {
  const refused = clones.length === 0 ? '' : `; a second daemon was refused for ${clones.join(', ')}`
  return {
    name: 'minions',
    ok: clones.length === 0,
    reading: `${minions.connected} of ${minions.accepted} connected${cluster ? ' to this master' : ''}, ${minions.signIns} sign-ins${refused}`,
    remedy: 'give a cloned machine its own id, and remove its copy of the key',
  }
}

function laneChecks({ lanes }: Health): Check[] {
  return Object.entries(lanes).map(([name, { waiting, running, oldestMs, waitMs, recent }]) => {
    const { served, busy, failed } = recent
    const isFailing = failed > FAILED_SHARE * served
    const stuck = oldestMs < SLOW_WAIT_MS ? '' : `, the oldest for ${ms(oldestMs)}`
    return {
      name: `${name} lane`,
      ok: !isFailing && busy === 0 && Math.max(waitMs.p99, oldestMs) < SLOW_WAIT_MS,
      reading: `${waiting} waiting${stuck}, ${running} running, ${served} served, ${failed} failed, ${busy} told busy; wait ${ms(waitMs.median)} median, ${ms(waitMs.p99)} p99`,
      remedy: isFailing
        ? 'the logs of the master and its minions say why requests fail'
        : (SALT_LANE_REMEDIES[name] ?? LANE_REMEDIES[name.replace('salt-', '') as LaneName]),
    }
  })
}

function rootsCheck({ treeFaults }: Health): Check {
  const more = treeFaults.length > FAULTS_SHOWN ? [`and ${treeFaults.length - FAULTS_SHOWN} more`] : []
  return {
    name: 'roots',
    ok: treeFaults.length === 0,
    reading: [...treeFaults.slice(0, FAULTS_SHOWN), ...more].join('; ') || 'file_roots and pillar_roots can be read',
    remedy: 'mount, create or mend what is named, or take it out of the configuration; runs that need it fail',
  }
}

function gitChecks({ git }: Health): Check[] {
  if (git === undefined) return []
  const failing = git.remotes.flatMap(({ label, ageSeconds, fault }) => {
    if (ageSeconds === undefined) return `${label} has never been fetched${fault ? `: ${fault}` : ''}`
    return fault ? `${label} is served as it was ${age(ageSeconds)} ago: ${fault}` : []
  })
  const faults = [...failing, ...git.missing]
  const more = faults.length > FAULTS_SHOWN ? [`and ${faults.length - FAULTS_SHOWN} more`] : []
  const oldest = Math.max(...git.remotes.map(({ ageSeconds }) => ageSeconds ?? 0))
  return [
    {
      name: 'git',
      ok: faults.length === 0,
      reading:
        [...faults.slice(0, FAULTS_SHOWN), ...more].join('; ') ||
        `each remote was fetched within the last ${age(oldest)}`,
      remedy:
        "check the remote's address, credentials and base, then run brine-run fileserver.update or git_pillar.update",
    },
  ]
}

function age(seconds: number): string {
  if (seconds < 120) return `${seconds} s`
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`
}

function pillarChecks({ pillar: { failing, slowest, queue }, recentPillar }: Health): Check[] {
  const { requests, failures, hits, rendered, timedOut, crashes } = recentPillar
  const total = hits + rendered
  const hitRate = hits / Math.max(1, total)
  const others = failing.count > failing.latest.length ? ` and ${failing.count - failing.latest.length} more` : ''
  const still = failing.count === 0 ? '' : `; it still fails for ${failing.latest.join(', ')}${others}`
  const queued = queue.computing.queued + queue.waiting.queued
  const waitMs = Math.max(queue.computing.waitMs, queue.waiting.waitMs)
  return [
    {
      name: 'pillar requests',
      ok: failing.count === 0,
      reading: `${failures} of ${requests} failed${still}`,
      remedy: `see why with brine-run pillar.explain ${failing.latest[0] ?? 'MINION'}`,
    },
    {
      name: 'pillar cache',
      ok: total < ENOUGH_PARTS || hitRate >= LOW_HIT_RATE,
      reading: `hit rate ${Math.round(hitRate * 100)}% of ${total} parts`,
      remedy: 'see why with brine-run pillar.explain MINION; set pillar_cache: True, or raise pillar_cache_megabytes',
    },
    {
      name: 'slowest renders',
      ok: slowest.every((render) => render.ms < SLOW_RENDER_MS),
      reading:
        slowest
          .slice(0, 3)
          .map((render) => `${render.part} ${ms(render.ms)}`)
          .join(', ') || 'none lately',
      remedy: "move what reads a minion's id out of large files; set pillar_cache: True for slow external sources",
    },
    {
      name: 'render workers',
      ok: waitMs < SLOW_WAIT_MS && timedOut + crashes === 0,
      reading: `${queued} queued, the oldest for ${ms(waitMs)}; ${timedOut} timed out, ${crashes} crashed`,
      remedy: 'raise worker_threads for a queue, pillar_render_timeout for timeouts, worker_memory_mb for crashes',
    },
  ]
}

function processChecks({ eventLoopDelayMs, openFiles, minions, memoryBytes }: Health): Check[] {
  // Each minion takes two descriptors.
  const neededFiles = openFiles.used + 2 * (minions.accepted - minions.connected)
  return [
    {
      name: 'event loop',
      ok: eventLoopDelayMs.p99 < SLOW_LOOP_MS,
      reading: `delay ${ms(eventLoopDelayMs.p99)} p99, ${ms(eventLoopDelayMs.max)} at most; ${megabytes(memoryBytes)} of memory`,
      remedy: 'give the master more CPU, or lower worker_threads to one less than its cores',
    },
    {
      name: 'open files',
      ok: !openFiles.short && neededFiles < 0.8 * openFiles.limit,
      reading: `${openFiles.used} of ${openFiles.limit}; ${neededFiles} with every minion connected${openFiles.short ? '; minions are being refused' : ''}`,
      remedy: "raise the master's limit (LimitNOFILE in its systemd unit) to three for each minion",
    },
  ]
}

function reactorChecks({ reactor }: Health): Check[] {
  if (reactor === undefined) return []
  const { lagMs, failures } = reactor
  const [last] = failures
  const latest =
    last &&
    `${counted(failures.length, 'reaction')} failed or stopped; last, ${last.file} for ${last.tag}: ${last.reason}`
  return [
    {
      name: 'reactions',
      ok: last === undefined,
      reading: latest ?? 'none has failed',
      remedy: 'see brine-run reactor.history failed=True',
    },
    {
      name: 'reactor',
      ok: lagMs < REACTOR_LAG_MS,
      reading: `its slowest rule is ${Math.round(lagMs / 1000)} s behind`,
      remedy:
        "narrow the rule's tag, or move slow calls out of its template and into a runner; events wait for keep_events_seconds",
    },
  ]
}

function storeCheck({ store, cluster }: Health): Check {
  const used = `${megabytes(store.usedBytes)} used, capped at ${megabytes(store.capBytes)}`
  const lower = 'or lower keep_jobs_megabytes or keep_jobs_seconds'
  if (cluster !== undefined)
    return {
      name: 'store',
      ok: store.usedBytes <= OVER_CAP_FACTOR * store.capBytes,
      reading: `${used}, in Redis`,
      remedy:
        'jobs that have not ended are kept whatever their size: see brine-run jobs.active, and cancel what is stuck',
    }
  return {
    name: 'store',
    ok: store.diskFreeBytes > LOW_DISK_BYTES,
    reading: `${used}; ${megabytes(store.diskFreeBytes)} free on its disk`,
    remedy: `make room on the disk, ${lower}`,
  }
}

function clusterChecks({ cluster, pillar, recentPillar }: Health): Check[] {
  const { remote } = pillar.queue
  if (cluster === undefined || remote === undefined) return []
  const { members, differences } = cluster
  const { doneByWorkers, lostByWorkers, redone } = recentPillar
  return [
    {
      name: 'cluster',
      ok: members?.out.length === 0,
      reading: members
        ? `${members.up} members up; out: ${members.out.join(', ') || 'none'}`
        : 'no heartbeat gets through',
      remedy: 'see brine-run cluster.status',
    },
    {
      name: 'trees',
      ok: differences.length === 0,
      reading: differences.join('; ') || 'no member is known to differ',
      remedy: TREE_REMEDY,
    },
    {
      name: 'brine-worker',
      ok: lostByWorkers === 0 && redone <= doneByWorkers,
      reading: `${remote.workers} in use; ${doneByWorkers} renders done, ${lostByWorkers} timed out or crashed, ${redone} done again here`,
      remedy:
        'raise pillar_render_timeout, or worker_memory_mb on the workers; log_level: info says why one was done again',
    },
  ]
}

function returnerChecks({ returners = [] }: Health): Check[] {
  return returners.map(({ option, returner, lagMs, fault, loss }) => ({
    name: option,
    ok: fault === undefined && loss === undefined && lagMs < RETURNER_LAG_MS,
    reading: [
      `${returner} is ${Math.round(lagMs / 1000)} s behind`,
      ...(fault === undefined ? [] : [fault]),
      ...(loss === undefined ? [] : [`at ${new Date(loss.at).toISOString()}, ${loss.reason}`]),
    ].join('; '),
    remedy: `see to ${returner} and its options; what it has yet to take waits for keep_events_seconds`,
  }))
}

function webhookChecks({ webhook }: Health): Check[] {
  if (webhook === undefined) return []
  const { url, queued, fault } = webhook
  return [
    {
      name: 'webhook',
      ok: fault === undefined,
      reading: `${queued} reports wait for ${url}${fault === undefined ? '' : `; ${fault}`}`,
      remedy: 'see to the receiver at webhook_url; reports are kept for it, within keep_jobs_megabytes',
    },
  ]
}
