import type { JobSummary } from '../../master/api/shapes.ts'
import { MASK } from '../../shared/secrets/mask.ts'

/** The functions that take `test=True`. Any other would ignore it or refuse it, so it is offered no dry run. */
export const DRY_RUNNABLE = /^state\.(apply|highstate|top|sls|sls_id|single|low|high|template|template_str)$/

export function joinWords(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ')
}

export function callOf({ fun, words }: JobSummary): string {
  return joinWords([fun, ...words])
}

/** The word that makes a dry run of these arguments, if one does. The last `test` counts. */
export function dryWordIn(words: readonly string[]): string | undefined {
  const word = words.findLast((each) => each.startsWith('test='))
  return /^test=["']?(false|no|off|none|null|~|[0.]*)["']?$/i.test(word ?? 'test=') ? undefined : word
}

/** A job as the form has it. Empty text stands for none. */
export interface Order extends Readonly<Record<'tgt' | 'tgt_type' | 'fun', string>>, Partial<RolloutTerms> {
  readonly arg: readonly string[]
  /** Those of a stored job, which the form keeps as they are. */
  readonly ttlMs?: number
  readonly check?: readonly string[]
}

export type RolloutTerms = Readonly<Record<'batch' | 'canary' | 'max_failures' | 'batch_wait', string>>

/** The command that does the same. */
export function commandLine({ tgt, tgt_type, fun, arg, ttlMs, check, ...rollout }: Order): string {
  const flags = Object.entries({
    '-b': rollout.batch,
    '--canary': rollout.canary,
    '--max-failures': rollout.max_failures,
    '--batch-wait': rollout.batch_wait,
    '--check': check && joinWords(check),
    '--ttl': ttlMs === undefined ? undefined : String(ttlMs / 1000),
  }).flatMap(([flag, value]) => (value ? [flag, value] : []))
  const typeFlag = tgt_type === 'glob' ? [] : [tgt_type === 'compound' ? '-C' : `--${tgt_type.replace('_', '-')}`]
  return joinWords(['brine', ...flags, ...typeFlag, tgt, fun, ...arg])
}

/** The history masks secrets, and a job must not carry the mask in their place. */
export function hasMaskedSecret(words: readonly string[]): boolean {
  return words.some((word) => word.includes(MASK))
}
