// What the form for a job holds, what is wrong with it, and the request that it makes.
import type { JobDraft, JobReceipt, JobRequest, RepeatRequest } from '../../master/api/shapes.ts'
import { shellWords } from '../../shared/base/text/shell-words.ts'
import { post } from '../api/client.ts'
import { hasMaskedSecret, joinWords, type Order, type RolloutTerms } from '../api/command.ts'
import type { Route } from '../widgets/routes.ts'

const AMOUNT = /^(\d{1,9}|(100|\d\d?(\.\d+)?)%)$/

/** Each field's text. */
export type Fields = RolloutTerms & Readonly<Record<'tgt' | 'type' | 'fun' | 'words', string>>

export interface Form {
  readonly fields: Fields
  /** The fields that have been typed in, or that the address gives. */
  readonly edits: Partial<Fields>
  /** The stored job that it repeats. */
  readonly draft?: JobDraft
  readonly order: Order
}

const BLANK: Fields = {
  ...{ tgt: '', type: 'compound', fun: 'state.apply', words: '' },
  ...{ batch: '', canary: '', max_failures: '', batch_wait: '' },
}

export function formOf({ query, typed }: Pick<Route, 'query' | 'typed'>, draft: JobDraft | undefined): Form {
  const given = Object.entries({ ...query, words: typed })
  const edits: Partial<Record<keyof Fields, string>> = Object.fromEntries(
    given.filter(([name, value]) => name in BLANK && value !== undefined),
  )
  const { rollout, ttlMs } = draft?.job ?? {}
  // The stored canaries need not be among the minions of another target, so only their number is kept.
  if (edits.tgt !== undefined && rollout?.canaries.length) edits.canary ??= String(rollout.canaries.length)
  const fields = { ...BLANK, ...(draft && fieldsOf(draft)), ...edits }
  const order = {
    ...{ tgt: fields.tgt.trim(), tgt_type: fields.type, fun: fields.fun.trim(), arg: shellWords(fields.words) ?? [] },
    batch: fields.batch.trim().replace(/^all$/i, ''),
    canary: fields.canary.trim(),
    max_failures: fields.max_failures.trim(),
    batch_wait: fields.batch_wait.trim(),
    ...{ ttlMs, check: rollout?.check },
  }
  return { fields, edits, draft, order }
}

function fieldsOf({ job: { rollout }, tgt, tgt_type, fun, arg }: JobDraft): Fields {
  return {
    ...{ tgt, type: tgt_type, fun, words: joinWords(arg) },
    batch: String(rollout?.window ?? ''),
    canary: rollout?.canaries.length ? `L@${rollout.canaries.join(',')}` : '',
    max_failures: String(rollout?.maxFailures ?? ''),
    batch_wait: rollout?.waitMs ? String(rollout.waitMs / 1000) : '',
  }
}

/** Whether the master has the call's secrets, and will send them as they were. */
export function keepsStoredCall({ draft, order }: Form): boolean {
  return order.fun === draft?.fun && joinWords(order.arg) === joinWords(draft.arg)
}

/** What is wrong with what has been typed. A field that is only empty is not wrong yet. */
export function flawOf(form: Form): string | undefined {
  const { fun, arg, batch, canary, max_failures, batch_wait, check } = form.order
  if (fun !== '' && !/^[\w-]+\.\w+$/.test(fun))
    return 'Write the function as module.function, such as state.apply or test.ping. Its arguments go in the next field.'
  if (shellWords(form.fields.words) === undefined) return 'The arguments have a quote that is not closed.'
  if (hasMaskedSecret(arg) && !keepsStoredCall(form)) return 'A secret in these arguments was masked. Type it in again.'
  if (batch && (!AMOUNT.test(batch) || Number.parseFloat(batch) === 0))
    return '“At a time” takes All, a count such as 5, or a share such as 10%.'
  if (max_failures && !AMOUNT.test(max_failures))
    return '“Failures allowed” takes a count such as 2, or a share such as 10%.'
  if (batch_wait && !/^\d+(\.\d+)?$/.test(batch_wait)) return '“Pause” takes a number of seconds.'
  if (!batch && (max_failures || batch_wait)) return 'A limit on failures or a pause needs a number “At a time”.'
  if (!batch && check) return 'The health check of this rollout needs a number “At a time”.'
  return canary && /^[0.]+%?$/.test(canary) ? '“Canaries” must be above zero, or empty.' : undefined
}

/** `minions` are those that were shown. If the target matches others by now, the master sends nothing. */
export function send(form: Form, test: boolean, minions: readonly string[]): Promise<JobReceipt> {
  const { draft, edits, order } = form
  const { tgt, tgt_type, fun, arg, batch, canary, max_failures } = order
  const batch_wait = Number(order.batch_wait)
  if (draft === undefined) {
    // Whatever was typed for `test` gives way: the master may read as false what looks true here, such as 0x0.
    const words = test ? [...arg.filter((word) => !word.startsWith('test=')), 'test=True'] : arg
    const rollout = { batch, canary, max_failures, batch_wait }
    return post('v1/jobs', { tgt, tgt_type, fun, arg: words, ...rollout, minions } satisfies JobRequest)
  }
  return post(`v1/jobs/${draft.job.jid}/repeat`, {
    ...{ test, minions },
    ...(('tgt' in edits || 'type' in edits) && { tgt, tgt_type }),
    ...('fun' in edits && { fun }),
    ...('words' in edits && { arg }),
    ...('batch' in edits && { batch }),
    ...('canary' in edits && { canary }),
    ...('max_failures' in edits && { max_failures }),
    ...('batch_wait' in edits && { batch_wait }),
  } satisfies RepeatRequest)
}
