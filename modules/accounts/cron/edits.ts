import { randomInt } from 'node:crypto'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Crontab, formatCrontab, type Job, parseCrontab } from './crontab.ts'

export interface Edit {
  /** In the words that Salt's functions return. */
  readonly status: 'new' | 'updated' | 'present' | 'removed' | 'absent'
  /** Undefined if nothing changes. */
  readonly crontab?: Crontab
}

/** What `random` may give for each field. Every month has a 28th. */
const RANDOM_RANGES = ['0:59', '0:23', '1:28', '1:12', '0:6']

/**
 * A job that changes moves to the end, as it does under Salt. An undefined comment keeps the one that is there. `others`
 * are the jobs that the run's other states keep in this crontab.
 */
export function setJob(crontab: Crontab, wanted: Job, others: readonly Job[] = []): Edit {
  const twins = others.filter((other) => isTwin(other, wanted))
  if (!isNamed(wanted) && crontab.jobs.some((job) => isNamed(job) && twins.some((twin) => isSameJob(job, twin))))
    return { status: 'present' }
  const isTaken = (job: Job) => others.some((other) => !twins.includes(other) && isSameJob(job, other))
  const own = crontab.jobs.filter((job) => isSameJob(job, wanted) && (job.identifier !== undefined || !isTaken(job)))
  const renamed = crontab.jobs.filter((job) => !own.includes(job) && isRenamed(job, wanted) && !isTaken(job))
  const current = own[0] ?? renamed.find((job) => hasSchedule(job, wanted)) ?? renamed[0]
  const job = { ...wanted, schedule: settled(wanted, current), comment: wanted.comment ?? current?.comment }
  const isRepeat = (other: Job) =>
    own.includes(other)
      ? other.identifier !== undefined
      : renamed.includes(other) && !isNamed(other) && hasSchedule(other, wanted)
  const kept = crontab.jobs.filter((other) => other !== current && !isRepeat(other))
  if (current !== undefined && spelling(current) === spelling(job) && kept.length === crontab.jobs.length - 1)
    return { status: 'present' }
  return { status: current ? 'updated' : 'new', crontab: { ...crontab, jobs: [...kept, job] } }
}

/** Removes the job whatever its schedule, except for the fields that `schedule` gives. */
export function removeJob(
  crontab: Crontab,
  wanted: Pick<Job, 'cmd' | 'identifier'>,
  schedule: readonly (string | undefined)[] = [],
): Edit {
  const fits = (job: Job) => schedule.every((field, index) => field === undefined || field === job.schedule[index])
  const jobs = crontab.jobs.filter(
    (job) => !(fits(job) && (isSameJob(job, wanted) || isSameJob(job, { ...wanted, identifier: undefined }))),
  )
  return jobs.length === crontab.jobs.length
    ? { status: 'absent' }
    : { status: 'removed', crontab: { ...crontab, jobs } }
}

export function setVariable(crontab: Crontab, name: string, value: string): Edit {
  const current = crontab.env.findLast((variable) => variable.name === name)
  if (current?.value === (value || '""')) return { status: 'present' }
  const env = [...crontab.env.filter((variable) => variable.name !== name), { name, value }]
  return { status: current ? 'updated' : 'new', crontab: { ...crontab, env } }
}

export function removeVariable(crontab: Crontab, name: string): Edit {
  const env = crontab.env.filter((variable) => variable.name !== name)
  return env.length === crontab.env.length ? { status: 'absent' } : { status: 'removed', crontab: { ...crontab, env } }
}

/** By identifier; a job that has none is known by its command. */
function isSameJob(job: Job, { cmd, identifier }: Pick<Job, 'cmd' | 'identifier'>): boolean {
  return job.identifier === identifier && (identifier !== undefined || job.cmd.trim() === cmd)
}

/** A state that gives no identifier uses the command, which is no name of the user's choosing. */
function isNamed({ cmd, identifier }: Job): boolean {
  return identifier !== undefined && identifier !== cmd.trim()
}

/** Whether `job` is `wanted` from before it was given an identifier, or before that was taken away. */
function isRenamed(job: Job, wanted: Job): boolean {
  if (job.cmd.trim() !== wanted.cmd) return false
  if (job.identifier === undefined) return wanted.identifier !== undefined
  return isNamed(job) ? !isNamed(wanted) && hasSchedule(job, wanted) : isNamed(wanted) || hasSchedule(job, wanted)
}

/** Two states for one job, of which only one names it. */
function isTwin(a: Job, b: Job): boolean {
  const essence = ({ cmd, schedule, commented }: Job) => JSON.stringify([cmd, schedule, commented])
  return isNamed(a) !== isNamed(b) && essence(a) === essence(b)
}

function hasSchedule(job: Job, wanted: Job): boolean {
  return settled(wanted, job).join() === job.schedule.join()
}

function settled(wanted: Job, current: Job | undefined): string[] {
  return wanted.schedule.map((field, index) => settle(field, index, current?.schedule[index]))
}

/** Draws a number for `random` or `LOW:HIGH`, unless the job has a fitting one already. */
function settle(field: string, index: number, current: string | undefined): string {
  const [low, high] = ((field === 'random' ? RANDOM_RANGES[index] : field)?.split(':') ?? [])
    .map(Number)
    .sort((a, b) => a - b)
  if (low === undefined || high === undefined) return field
  if (Number.isNaN(low + high)) throw new BrineError('invalid', `'${field}' is not a range of numbers`)
  const fits =
    field === 'random'
      ? current !== '*' && !current?.startsWith('@')
      : Number(current) >= low && Number(current) <= high
  return current !== undefined && fits ? current : String(randomInt(low, high + 1))
}

/** A job as it reads back once written, since writing loses the spaces around a comment. */
function spelling(job: Job): string {
  const alone = (each: Job) => formatCrontab({ pre: [], env: [], jobs: [each], rest: [] })
  return parseCrontab(alone(job))
    .jobs.map((each) => alone({ ...each, comment: each.comment?.trim() || undefined }))
    .join()
}
