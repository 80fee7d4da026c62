import { join, split } from 'shlex'
import type { JobRequest, JobSummary, Json } from '../../master/api/shapes.ts'
import { MASK } from '../../shared/secrets/mask.ts'
import { to } from '../shell/routes.ts'
import { isObject } from '../widgets/data.tsx'

/** The functions that take `test=True`. Any other would ignore it or refuse it, so it is offered no dry run. */
export const DRY_RUNNABLE = /^state\.(apply|highstate|top|sls|sls_id|single|low|high|template|template_str)$/
const DRY_WORD = /^test=true$/i
/** A list target travels in a URL when it is previewed, and servers refuse long ones. */
const MAX_LIST_ADDRESS = 6000
/** Text that a command line would read as something else: a number, a constant, YAML or a keyword. */
const NOT_PLAIN_TEXT = /^([-+.]?\d[\d.:e+-]*|true|false|yes|no|on|off|null|none|~)$|^["'[{]|^[\w.-]+=/i

/** The address of the form for a job on exactly these minions, or undefined if there are too many to name. */
export function runOn(ids: readonly string[], fun?: string): string | undefined {
  const href = to.run({ tgt: ids.join(','), type: 'list', fun })
  return href.length <= MAX_LIST_ADDRESS ? href : undefined
}

/** Splits as a shell would. Undefined if a quote is left open. */
export function splitWords(line: string): string[] | undefined {
  try {
    return split(line)
  } catch {
    return undefined
  }
}

/** A job's arguments as they would be typed. */
export function wordsOf(job: Pick<JobSummary, 'arguments'>): string[] {
  return job.arguments.flatMap((argument) => {
    if (!isObject(argument) || !('__kwarg__' in argument)) return wordOf(argument)
    return Object.entries(argument).flatMap(([name, value]) => (name === '__kwarg__' ? [] : `${name}=${wordOf(value)}`))
  })
}

function wordOf(value: Json): string {
  if (value === null) return 'None'
  if (typeof value === 'boolean') return value ? 'True' : 'False'
  // A word with a # in it is never read as YAML.
  const isPlain = typeof value === 'string' && (value.includes('#') || !NOT_PLAIN_TEXT.test(value))
  return isPlain ? value : JSON.stringify(value)
}

export function isDryRun(job: JobSummary): boolean {
  return DRY_RUNNABLE.test(job.fun) && wordsOf(job).some((word) => DRY_WORD.test(word))
}

export function withoutDryRun(words: readonly string[]): string[] {
  return words.filter((word) => !DRY_WORD.test(word))
}

export function callOf(job: JobSummary): string {
  return join([job.fun, ...wordsOf(job)])
}

export type Order = Required<Omit<JobRequest, 'arg' | 'kwarg'>> & { readonly arg: readonly string[] }

/** The command that does the same. */
export function commandLine({ tgt, tgt_type, fun, arg, batch }: Order): string {
  const typeFlag = tgt_type === 'glob' ? [] : [tgt_type === 'compound' ? '-C' : `--${tgt_type.replace('_', '-')}`]
  return join(['brine', ...(batch ? ['-b', batch] : []), ...typeFlag, tgt, fun, ...arg])
}

/** The history masks secrets, and a job that is sent again must not carry the mask in their place. */
export function hasMaskedSecret(words: readonly string[]): boolean {
  return words.some((word) => word.includes(MASK))
}
