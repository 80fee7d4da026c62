import type { JobRequest, JobSummary, Json } from '../../master/api/shapes.ts'
import { MASK } from '../../shared/secrets/mask.ts'

/** The functions that take `test=True`. Any other would ignore it or refuse it, so it is offered no dry run. */
export const DRY_RUNNABLE = /^state\.(apply|highstate|top|sls|sls_id|single|low|high|template|template_str)$/
const DRY_WORD = /^test=true$/i
/** How text begins if a command line is sure to leave it as it is. */
const PLAIN_START = /^([a-z/*$]|\.\/|\d+\.\d+\.\d)/i
/** A constant, a keyword, or text whose ends would be trimmed. */
const NOT_PLAIN = /^(true|false|yes|no|on|off|null|none)$|^[\p{L}\p{N}_.-]+=|\s$/iu

export function joinWords(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ')
}

/** A job's arguments as they would be typed. */
export function wordsOf(job: Pick<JobSummary, 'arguments'>): string[] {
  return job.arguments.flatMap((argument) => {
    if (typeof argument !== 'object' || argument === null || !('__kwarg__' in argument)) return wordOf(argument)
    return Object.entries(argument).flatMap(([name, value]) => (name === '__kwarg__' ? [] : `${name}=${wordOf(value)}`))
  })
}

function wordOf(value: Json): string {
  if (value === null) return 'None'
  if (typeof value === 'boolean') return value ? 'True' : 'False'
  if (typeof value === 'string' && PLAIN_START.test(value) && !NOT_PLAIN.test(value)) return value
  // A word with a # in it would not be read as YAML.
  return JSON.stringify(value).replaceAll('#', '\\u0023')
}

export function isDryRun(job: JobSummary): boolean {
  return DRY_RUNNABLE.test(job.fun) && wordsOf(job).some((word) => DRY_WORD.test(word))
}

export function withoutDryRun(words: readonly string[]): string[] {
  return words.filter((word) => !DRY_WORD.test(word))
}

export function callOf(job: JobSummary): string {
  return joinWords([job.fun, ...wordsOf(job)])
}

export type Order = Required<Omit<JobRequest, 'arg' | 'kwarg'>> & { readonly arg: readonly string[] }

/** The command that does the same. */
export function commandLine({ tgt, tgt_type, fun, arg, batch }: Order): string {
  const typeFlag = tgt_type === 'glob' ? [] : [tgt_type === 'compound' ? '-C' : `--${tgt_type.replace('_', '-')}`]
  return joinWords(['brine', ...(batch ? ['-b', batch] : []), ...typeFlag, tgt, fun, ...arg])
}

/** The history masks secrets, and a job that is sent again must not carry the mask in their place. */
export function hasMaskedSecret(words: readonly string[]): boolean {
  return words.some((word) => word.includes(MASK))
}
