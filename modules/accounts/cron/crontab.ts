import { bareLines, joinLines } from '../../../shared/base/text/lines.ts'
import { strip } from '../../../shared/data/python/text.ts'

// The markers are Salt's, so that either program can take over the other's entries.
const MANAGED_BELOW = '# Lines below here are managed by Salt, do not edit'
const DISABLED = '#DISABLED#'
export const IDENTIFIER_MARK = 'SALT_CRON_IDENTIFIER'
const NO_IDENTIFIER = 'NO ID SET'

export interface Job {
  /** Five fields, or one such as `@daily`. */
  readonly schedule: readonly string[]
  readonly cmd: string
  readonly identifier: string | undefined
  readonly comment: string | undefined
  readonly commented: boolean
}

export interface Crontab {
  /** The lines above the marker, which are never touched. */
  readonly pre: readonly string[]
  readonly env: readonly { readonly name: string; readonly value: string }[]
  readonly jobs: readonly Job[]
  /** Lines below the marker that belong to no job or variable. */
  readonly rest: readonly string[]
}

const JOB = /^\s*(@\w+|[\d*~]\S*(?:[ \t]+\S+){4})[ \t](.*\S.*)$/s
const VARIABLE = /^\s*([^\s=#]+)\s*=(.*)$/s

export function isSpecial({ schedule }: Pick<Job, 'schedule'>): boolean {
  return schedule.length === 1
}

export function parseCrontab(text: string): Crontab {
  const lines = bareLines(text)
  const marker = lines.includes(MANAGED_BELOW) ? lines.indexOf(MANAGED_BELOW) : lines.length
  const env = []
  const jobs = []
  const rest = []
  let comments = []
  for (const line of lines.slice(marker).filter((each) => each !== MANAGED_BELOW && each.trim() !== '')) {
    const commented = line.startsWith(DISABLED)
    const [, schedule, cmd] = JOB.exec(commented ? line.slice(DISABLED.length) : line) ?? []
    const [, name, value] = VARIABLE.exec(line) ?? []
    if (schedule !== undefined && cmd !== undefined) {
      jobs.push({ schedule: schedule.split(/\s+/), cmd, commented, ...parseComments(comments) })
      comments = []
    } else if (line.startsWith('#')) comments.push(line)
    else if (name !== undefined && value !== undefined) env.push({ name, value })
    else rest.push(line)
  }
  return { pre: lines.slice(0, marker), env, jobs, rest: [...rest, ...comments] }
}

function parseComments(lines: readonly string[]): Pick<Job, 'comment' | 'identifier'> {
  let identifier: string | undefined
  const comments = lines.map((line) => {
    const [comment = '', ...marked] = strip(line, 'left', '# ').split(`${IDENTIFIER_MARK}:`)
    if (marked.length === 0) return comment
    identifier = marked.join(`${IDENTIFIER_MARK}:`)
    return comment.trimEnd()
  })
  return {
    identifier: identifier === NO_IDENTIFIER ? undefined : identifier || undefined,
    comment: lines.length === 0 ? undefined : comments.join('\n'),
  }
}

export function formatCrontab({ pre, env, jobs, rest }: Crontab): string {
  return joinLines([
    ...pre,
    MANAGED_BELOW,
    ...env.map(({ name, value }) => `${name}=${value || '""'}`),
    ...[...jobs.filter((job) => !isSpecial(job)), ...jobs.filter(isSpecial)].flatMap(formatJob),
    ...rest,
  ])
}

function formatJob(job: Job): string[] {
  const { comment, identifier } = job
  const line = `${job.commented ? DISABLED : ''}${job.schedule.join(' ')} ${job.cmd}`
  if (comment === undefined && identifier === undefined) return [line]
  const note = (isSpecial(job) ? comment?.trimEnd() : comment)?.replaceAll('\n', '\n# ')
  return [['#', note, identifier && `${IDENTIFIER_MARK}:${identifier}`].filter(Boolean).join(' '), line]
}
