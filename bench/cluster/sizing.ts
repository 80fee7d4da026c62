import type { Cost } from './meter.ts'

const FLEET = {
  minions: 100_000,
  /** As many as `bench:storm` puts on one. */
  minionsPerMaster: 5000,
  highstateEverySeconds: 3600,
  jobEverySeconds: 600,
  keepJobsSeconds: 4 * 3600,
}

export interface Costs
  extends Readonly<Record<'signIn' | 'idleSecond' | 'job' | 'firstHighstate' | 'highstate', Cost>> {
  /** What a minion takes in the memory of a master that it is not connected to. */
  readonly copyKb: number
}

/** Scales the costs of one minion in a straight line, which is all that makes this an estimate and not a measurement. */
export function printEstimate({ signIn, idleSecond, job, firstHighstate, highstate, copyKb }: Costs): void {
  const { minions, minionsPerMaster: own, highstateEverySeconds, jobEverySeconds, keepJobsSeconds } = FLEET
  const work = (measure: keyof Cost): number =>
    job[measure] / jobEverySeconds + highstate[measure] / highstateEverySeconds
  const cores = (measure: keyof Cost, count: number): number => ((idleSecond[measure] + work(measure)) * count) / 1000
  const masterSeconds = ({ ownMs, otherMs }: Cost): number => (ownMs * own + otherMs * (minions - own)) / 1000
  const masterKb = (signIn.ownKb + firstHighstate.ownKb) * own + copyKb * (minions - own)
  const gigabytes = (kilobytes: number): number => kilobytes / 2 ** 20
  const lines: readonly (readonly [string, number, string])[] = [
    ['Masters', minions / own, ''],
    ['Each master, mean CPU', cores('ownMs', own) + cores('otherMs', minions - own), 'cores'],
    ['Each master, memory for minions', gigabytes(masterKb), 'GB'],
    ['Redis primary, mean CPU', cores('redisMs', minions), 'cores'],
    ['Redis commands', (idleSecond.redisCommands + work('redisCommands')) * minions, 'a second'],
    ['Redis memory for keys and grains', gigabytes(signIn.redisKb * minions), 'GB'],
    ['Redis memory for jobs and reports', gigabytes(work('redisKb') * keepJobsSeconds * minions), 'GB'],
    ['One job to all: Redis CPU', (job.redisMs * minions) / 1000, 's'],
    ["One job to all: each master's CPU", masterSeconds(job), 's'],
    ['One highstate on all: Redis CPU', (highstate.redisMs * minions) / 1000, 's'],
    ["One highstate on all: each master's CPU", masterSeconds(highstate), 's'],
    ["The same with cold caches: all workers' CPU", (firstHighstate.workerMs * minions) / 1000, 's'],
  ]
  console.log(
    `\nESTIMATE for ${minions} minions, ${own} to a master, each with a highstate every ${highstateEverySeconds} s and ` +
      `a small job every ${jobEverySeconds} s, kept for ${keepJobsSeconds} s:\n`,
  )
  for (const [what, amount, unit] of lines)
    console.log(`| ${what} | ${`${Number(amount.toPrecision(2))} ${unit}`.trim()} |`)
}
