import { setTimeout as sleep } from 'node:timers/promises'
import type { Command } from '../../scripts/fleet/processes.ts'
import type { RedisServer } from '../../scripts/fleet/redis.ts'
import { usageOf } from '../measure/usage.ts'

const HEADINGS = {
  ownMs: 'Its master, CPU ms',
  otherMs: 'Each other master, CPU ms',
  workerMs: 'Worker, CPU ms',
  redisMs: 'Redis primary, CPU ms',
  redisCommands: 'Redis commands',
  redisKb: 'Redis memory, KB',
  ownKb: 'Its master, KB',
}

type Measure = keyof typeof HEADINGS
export type Cost = Readonly<Record<Measure, number>>

const MEASURES = Object.keys(HEADINGS) as Measure[]
/** These grow with time alone, by the cluster's own heartbeats and tasks. */
const FLOWS: readonly Measure[] = ['ownMs', 'otherMs', 'workerMs', 'redisMs', 'redisCommands']
/** For the other master to hear the last of it. */
const SETTLING_MS = 1000

/** What the whole cluster used over a stretch of time. */
export interface Stretch {
  readonly used: Cost
  readonly elapsedMs: number
}

/** The cost of each of `count` things done in `busy`, leaving out what goes on in `quiet` too. */
export function costEach(count: number, busy: Stretch, quiet: Stretch): Cost {
  const background = (measure: Measure): number =>
    FLOWS.includes(measure) ? (quiet.used[measure] * busy.elapsedMs) / quiet.elapsedMs : 0
  return costOf((measure) => Math.max(0, busy.used[measure] - background(measure)) / count)
}

/** Reads what the kernel and Redis have counted. CPU time is used, since wall time says more about the machine's load. */
export class Meter {
  constructor(
    private readonly daemons: Readonly<Record<'own' | 'other' | 'worker', Command | undefined>>,
    private readonly redis: RedisServer,
  ) {}

  async during(work: () => Promise<unknown>): Promise<Stretch> {
    const before = await this.#read()
    const startedAt = performance.now()
    await work()
    await sleep(SETTLING_MS)
    const after = await this.#read()
    return { used: costOf((measure) => after[measure] - before[measure]), elapsedMs: performance.now() - startedAt }
  }

  async #read(): Promise<Cost> {
    const info = await this.redis.info()
    const field = (name: string): number => Number(info.get(name))
    const own = usageOf(this.daemons.own?.child)
    const other = usageOf(this.daemons.other?.child)
    return {
      ownMs: own.cpuSeconds * 1000,
      otherMs: other.cpuSeconds * 1000,
      workerMs: usageOf(this.daemons.worker?.child).cpuSeconds * 1000,
      redisMs: (field('used_cpu_user') + field('used_cpu_sys')) * 1000,
      redisCommands: field('total_commands_processed'),
      redisKb: field('used_memory') / 1024,
      ownKb: own.megabytes * 1024,
    }
  }
}

function costOf(value: (measure: Measure) => number): Cost {
  return Object.fromEntries(MEASURES.map((measure) => [measure, value(measure)])) as Cost
}

/** As a Markdown table. */
export function printCosts(costs: Readonly<Record<string, Cost>>): void {
  const row = (cells: readonly (string | number)[]): void => console.log(`| ${cells.join(' | ')} |`)
  console.log()
  row(['For one minion', ...Object.keys(costs)])
  row(['---', ...Object.keys(costs).map(() => '---')])
  for (const measure of MEASURES)
    row([HEADINGS[measure], ...Object.values(costs).map((cost) => Number(cost[measure].toPrecision(2)))])
}
