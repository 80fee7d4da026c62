import { randomInt } from 'node:crypto'
import { BrineError } from '../../../shared/errors/brine-error.ts'
import { type Crontab, formatCrontab, type Job, parseCrontab } from './crontab.ts'

export interface Edit {
  /** In the words that Salt's functions return. */
  readonly status: 'new' | 'updated' | 'present' | 'removed' | 'absent'
  /** Undefined if nothing changes. */
  readonly crontab?: Crontab
}

/** What `random` may give for each field. Every month has a 28th. */
const RANDOM_RANGES = ['0:59', '0:23', '1:28', '1:12', '0:6']

/** A job that changes moves to the end, as it does under Salt. An undefined comment keeps the one that is there. */
export function setJob(crontab: Crontab, wanted: Job): Edit {
  const current = findJob(crontab.jobs, wanted)
  const job = {
    ...wanted,
    schedule: wanted.schedule.map((field, index) => settle(field, index, current?.schedule[index])),
    comment: wanted.comment ?? current?.comment,
  }
  if (current !== undefined && spelling(current) === spelling(job)) return { status: 'present' }
  const jobs = [...crontab.jobs.filter((other) => other !== current), job]
  return { status: current ? 'updated' : 'new', crontab: { ...crontab, jobs } }
}

/** Removes the job whatever its schedule, except for the fields that `schedule` gives. */
export function removeJob(
  crontab: Crontab,
  wanted: Pick<Job, 'cmd' | 'identifier'>,
  schedule: readonly (string | undefined)[] = [],
): Edit {
  const fits = (job: Job) => schedule.every((field, index) => field === undefined || field === job.schedule[index])
  const jobs = crontab.jobs.filter((job) => !(fits(job) && findJob([job], wanted)))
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
function findJob(jobs: readonly Job[], { cmd, identifier }: Pick<Job, 'cmd' | 'identifier'>): Job | undefined {
  return (
    jobs.find((job) => identifier !== undefined && job.identifier === identifier) ??
    jobs.find((job) => job.identifier === undefined && job.cmd.trim() === cmd)
  )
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
