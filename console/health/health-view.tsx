import { useState } from 'preact/hooks'
import type { HealthHistory, HealthSample } from '../../master/api/shapes.ts'
import { get, queryString } from '../api/client.ts'
import { usePolled } from '../api/polling.ts'
import { Notice, Unloaded } from '../widgets/notices.tsx'
import { Choice, chosen, Heading, Panel } from '../widgets/page.tsx'
import { amend, type Route } from '../widgets/routes.ts'
import { Badge } from '../widgets/status.tsx'
import { counted, duration, figure, percent, sentence } from '../widgets/words.ts'
import { type Measure, type Period, Plot, readingOf } from './chart.tsx'

const EVERY_MS = 5000
const MINUTES = { '5': '5 min', '15': '15 min', '60': '1 hour' }
const MIN_SPAN_MS = 60_000
const KEPT_MS = 3_600_000

const MEASURES: Readonly<Record<string, Measure>> = {
  'Pillar cache hit rate': { read: ({ pillar }) => pillar.hitRate, show: percent, floor: 1 },
  'Mean render time': { read: ({ pillar }) => pillar.renderMs, show: duration, floor: 10 },
  'Pillar requests': { read: ({ pillar }) => pillar.requests, show: figure, floor: 10 },
  'Minions connected': { read: ({ connected }) => connected, show: figure, floor: 5 },
  'Event loop delay, p99': { read: ({ eventLoopDelayMs }) => eventLoopDelayMs, show: duration, floor: 100 },
  Memory: {
    read: ({ memoryBytes }) => memoryBytes / 2 ** 20,
    show: (mb) => `${figure(Math.round(mb))} MB`,
    floor: 100,
  },
}

/** Asks only for the samples that the page does not have. Those of two members of a cluster are never mixed. */
async function loadMore(path: string, signal: AbortSignal, previous?: HealthHistory): Promise<HealthHistory> {
  const { samples: known = [], member } = previous ?? {}
  const latest = await get<HealthHistory>(path + queryString({ since: known.at(-1)?.at, member }), signal)
  const samples = latest.member === member ? [...known, ...latest.samples] : latest.samples
  const oldest = (samples.at(-1)?.at ?? 0) - KEPT_MS
  return { ...latest, samples: samples.filter(({ at }) => at >= oldest) }
}

export function HealthView({ query }: { query: Route['query'] }) {
  const { data, error, isCurrent } = usePolled('v1/health', EVERY_MS, loadMore)
  const minutes = chosen(MINUTES, query.minutes) ?? '5'
  return (
    <>
      <Heading
        title="Health"
        about={
          data &&
          (isCurrent ? <Verdict health={data} /> : <Badge word="unknown">No verdict until the master answers</Badge>)
        }
      >
        <Choice label="Period" options={MINUTES} value={minutes} onChange={(value) => amend({ minutes: value })} />
      </Heading>
      {data ? (
        <>
          <Charts health={data} spanMs={Number(minutes) * 60_000} />
          <div class="columns">
            {isCurrent ? (
              <Checks checks={data.checks} />
            ) : (
              <Panel title="Checks">
                <Unloaded error={error} />
              </Panel>
            )}
            <SlowestRenders renders={data.slowestRenders} />
          </div>
        </>
      ) : (
        <Unloaded error={error} />
      )}
    </>
  )
}

function Verdict({ health: { checks, uptimeSeconds, member } }: { health: HealthHistory }) {
  const failing = checks.filter(({ ok }) => !ok).map(({ name }) => name)
  return (
    <>
      {failing.length === 0 ? (
        <Badge word="succeeded">{`All ${counted(checks.length, 'check')} pass`}</Badge>
      ) : (
        <Badge word="warning">{`Needs attention: ${failing.join(', ')}`}</Badge>
      )}
      <span>
        {member ? <bdi class="strong">{member}</bdi> : 'This master'} has been up for{' '}
        {duration(Math.round(uptimeSeconds) * 1000)}
      </span>
    </>
  )
}

function Charts({ health: { samples: all, intervalMs }, spanMs }: { health: HealthHistory; spanMs: number }) {
  const [pointed, onPoint] = useState<number>()
  const latest = all.at(-1)
  if (latest === undefined)
    return <Notice title="No samples yet">The master takes one every {duration(intervalMs)}.</Notice>
  // A master that has just started spreads what it has over the width.
  const from = latest.at - Math.min(spanMs, Math.max(MIN_SPAN_MS, latest.at - (all[0]?.at ?? 0)))
  const samples = all.filter(({ at }) => at >= from)
  const distance = ({ at }: HealthSample) => Math.abs(at - (pointed ?? latest.at))
  const nearest = samples.reduce((best, sample) => (distance(sample) < distance(best) ? sample : best))
  const cursor = pointed === undefined ? undefined : nearest
  const period: Period = { samples, from, until: latest.at, intervalMs, cursor, onPoint }
  const time = new Date(nearest.at).toLocaleTimeString()
  return (
    <>
      <label class="scrubber">
        <span>{cursor ? `Readings at ${time}` : `Latest readings, one every ${duration(intervalMs)}`}</span>
        <input
          type="range"
          max={samples.length - 1}
          value={samples.indexOf(nearest)}
          aria-valuetext={time}
          onInput={({ currentTarget }) => onPoint(samples[currentTarget.valueAsNumber]?.at)}
          onBlur={() => onPoint(undefined)}
        />
      </label>
      <div class="charts">
        {Object.entries(MEASURES).map(([name, measure]) => (
          <Panel key={name} title={name} aside={<strong>{readingOf(measure, period)}</strong>}>
            <Plot name={name} measure={measure} period={period} />
          </Panel>
        ))}
      </div>
      <Lanes period={period} sample={nearest} />
    </>
  )
}

function Lanes({ period, sample }: { period: Period; sample: HealthSample }) {
  const measure = (lane: string, name: 'served' | 'waiting'): Measure => ({
    read: ({ lanes }) => lanes[lane]?.[name] ?? null,
    show: figure,
    floor: 10,
  })
  return (
    <Panel title="Lanes">
      <table class="lanes">
        <thead>
          <tr>
            <th>Lane</th>
            <td class="spark" />
            <th class="end">Served</th>
            <td class="spark" />
            <th class="end">Waiting</th>
            <th class="end">Told busy</th>
            <th class="end">Wait, p99</th>
          </tr>
        </thead>
        <tbody>
          {Object.entries(sample.lanes).map(([lane, { served, waiting, busy, waitMs }]) => (
            <tr key={lane}>
              <th scope="row">{lane === 'signIn' ? 'sign-in' : lane}</th>
              <td class="spark">
                <Plot name="Served" measure={measure(lane, 'served')} period={period} />
              </td>
              <td class="end">{figure(served)}</td>
              <td class="spark">
                <Plot name="Waiting" measure={measure(lane, 'waiting')} period={period} />
              </td>
              <td class="end">{figure(waiting)}</td>
              <td class="end">{figure(busy)}</td>
              <td class="end">{duration(waitMs)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  )
}

function Checks({ checks }: { checks: HealthHistory['checks'] }) {
  return (
    <Panel title="Checks" aside={<code class="muted">brine-run doctor</code>}>
      <table class="stacking checks">
        <tbody>
          {checks
            .toSorted((a, b) => Number(a.ok) - Number(b.ok))
            .map(({ name, ok, reading, remedy }) => (
              <tr key={name}>
                <th scope="row">
                  <Badge word={ok ? 'succeeded' : 'warning'}>{name}</Badge>
                </th>
                <td>
                  <span class="muted">{reading}</span>
                  {!ok && <p>{sentence(remedy)}.</p>}
                </td>
              </tr>
            ))}
        </tbody>
      </table>
    </Panel>
  )
}

function SlowestRenders({ renders }: { renders: HealthHistory['slowestRenders'] }) {
  return (
    <Panel title="Slowest pillar renders">
      {renders.length === 0 && <Notice title="Nothing has been rendered yet" />}
      <table>
        <tbody>
          {renders.map(({ part, ms }, index) => (
            <tr key={index}>
              <th scope="row">
                <code>{part}</code>
              </th>
              <td class="end">{duration(ms)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  )
}
