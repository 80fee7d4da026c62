import { Counter, Gauge, Registry } from 'prom-client'
import { BRINE_VERSION } from '../../../shared/base/version.ts'
import type { Health } from '../../control/protocol/health.ts'
import { diagnose } from '../../display/diagnosis.ts'
import type { LaneStats } from '../../transports/lane.ts'
import type { MinionSummary } from '../shapes.ts'

/** One value, or a label and the value for each thing that it names. */
type Readings = number | readonly [label: string, values: Readonly<Record<string, number>>]

/** A name that ends in `_total` is a counter's, and any other a gauge's. */
type Metric = readonly [name: string, help: string, readings: Readings]

const VERDICTS = ['converged', 'changed', 'drifted', 'failed', 'broken', 'none'] as const

/** The master keeps the counts, so each scrape gets a registry of its own. No label names a minion. */
export function metricsOf(health: Health, minions: readonly MinionSummary[]): Registry {
  const registry = new Registry()
  const metrics = [masterMetrics, laneMetrics, pillarMetrics, jobMetrics, clusterMetrics].flatMap((read) =>
    read(health),
  )
  for (const [name, help, readings] of [...metrics, ...fleetMetrics(minions)]) {
    const [label, values] = typeof readings === 'number' ? [undefined, { '': readings }] : readings
    const setting = {
      name: `brine_${name}`,
      help,
      labelNames: label === undefined ? [] : [label],
      registers: [registry],
    }
    const metric = name.endsWith('_total') ? new Counter(setting) : new Gauge(setting)
    for (const [named, value] of Object.entries(values))
      metric.inc(label === undefined ? {} : { [label]: named }, value)
  }
  return registry
}

function masterMetrics(health: Health): Metric[] {
  const { minions, eventLoopDelayMs, openFiles, store } = health
  const checks = Object.fromEntries(diagnose(health).map(({ name, ok }) => [name, Number(ok)]))
  return [
    ['build_info', 'The version of this master.', ['version', { [BRINE_VERSION]: 1 }]],
    ['check_ok', 'Whether a check of brine-run doctor passes.', ['check', checks]],
    ['uptime_seconds', 'Time since this master started.', health.uptimeSeconds],
    ['memory_bytes', "This master's resident memory.", health.memoryBytes],
    ['event_loop_delay_p99_seconds', 'Recent delay of the main thread.', eventLoopDelayMs.p99 / 1000],
    ['open_files', 'File descriptors in use.', openFiles.used],
    ['open_files_limit', 'File descriptors allowed.', openFiles.limit],
    ['store_used_bytes', 'What the store holds.', store.usedBytes],
    ['store_cap_bytes', 'The size past which old jobs are dropped.', store.capBytes],
    ['store_free_bytes', 'Room that is left for the store.', store.diskFreeBytes],
    ['sessions', "Minions' sessions on this master.", minions.sessions],
    ['sign_ins_total', 'Sign-ins by minions.', minions.signIns],
    ['cloned_minions', 'Keys for which a second daemon was refused.', health.clones.length],
  ]
}

function laneMetrics({ lanes }: Health): Metric[] {
  const each = (read: (lane: LaneStats) => number): Readings => [
    'lane',
    Object.fromEntries(Object.entries(lanes).map(([name, lane]) => [name, read(lane)])),
  ]
  return [
    ['lane_waiting', 'Requests that wait in a lane.', each(({ waiting }) => waiting)],
    ['lane_running', 'Requests that are being served.', each(({ running }) => running)],
    ['lane_served_total', 'Requests that were served.', each(({ served }) => served)],
    ['lane_busy_total', 'Requests that were told to come back.', each(({ busy }) => busy)],
    ['lane_wait_median_seconds', 'Time that recent requests waited.', each(({ waitMs }) => waitMs.median / 1000)],
    ['lane_wait_p99_seconds', 'Time that recent requests waited.', each(({ waitMs }) => waitMs.p99 / 1000)],
  ]
}

function pillarMetrics({ pillar: { requests, failures, parts, renders, slowest, memory, queue } }: Health): Metric[] {
  return [
    ['pillar_requests_total', 'Pillars that were asked for.', requests],
    ['pillar_failures_total', 'Pillars that failed to compile.', failures],
    ['pillar_parts_total', 'Parts of pillars, by where they came from.', ['source', parts]],
    ['pillar_renders_total', 'Renders of a part.', renders.count],
    ['pillar_render_seconds_total', 'Time that those took.', renders.totalMs / 1000],
    ['pillar_slowest_render_seconds', 'The longest recent render.', (slowest[0]?.ms ?? 0) / 1000],
    ['pillar_cache_bytes', 'Memory that the pillar cache holds.', memory.bytes],
    ['render_queue_length', 'Renders that wait for a worker.', queue.computing.queued + queue.waiting.queued],
    ['render_timeouts_total', 'Renders that ran out of time.', queue.timedOut],
    ['render_crashes_total', 'Workers that crashed.', queue.crashes],
  ]
}

function jobMetrics({ jobs, webhook }: Health): Metric[] {
  return [
    ['jobs_total', 'Jobs that were sent through this master.', jobs.submitted],
    ['job_reports_total', 'Reports that this master took from minions.', ['status', jobs.reports]],
    ...(webhook === undefined ? [] : [['webhook_queued', 'Reports yet to be posted.', webhook.queued] as const]),
  ]
}

function clusterMetrics({ cluster, pillar }: Health): Metric[] {
  if (cluster?.members === undefined) return []
  const { members, differences } = cluster
  return [
    ['cluster_members', 'Members of the cluster.', ['state', { up: members.up, out: members.out.length }]],
    ['cluster_differences', "Ways in which members' trees or options differ.", differences.length],
    ['cluster_workers', 'Render workers that this master can use.', pillar.queue.remote?.workers ?? 0],
  ]
}

function fleetMetrics(minions: readonly MinionSummary[]): Metric[] {
  const sum = (read: (minion: MinionSummary) => number | boolean | undefined): number =>
    minions.reduce((total, minion) => total + Number(read(minion) ?? 0), 0)
  const verdicts = VERDICTS.map((verdict) => [
    verdict,
    sum(({ highstate }) => (highstate?.verdict ?? 'none') === verdict),
  ])
  return [
    ['minions_accepted', 'Minions whose key is accepted.', minions.length],
    ['minions_connected', 'Minions that are connected, to any master.', sum(({ connected }) => connected)],
    [
      'minions_by_highstate',
      'Minions, by how their latest highstate ended.',
      ['verdict', Object.fromEntries(verdicts)],
    ],
    ['states_failed', "States that failed in minions' latest highstates.", sum(({ highstate }) => highstate?.failed)],
    ['states_drifted', 'States that changed or would change in those.', sum(({ highstate }) => highstate?.changed)],
  ]
}
