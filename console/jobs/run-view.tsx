import { useLayoutEffect, useState } from 'preact/hooks'
import type { JobDraft } from '../../master/api/shapes.ts'
import { useAction } from '../api/action.ts'
import { callOf, commandLine, DRY_RUNNABLE, dryWordIn, hasMaskedSecret } from '../api/command.ts'
import { usePolled } from '../api/polling.ts'
import { type Matches, useMatches } from '../api/targets.ts'
import { Confirm } from '../widgets/confirm.tsx'
import { Alert, Forbidden, Unloaded, Warning } from '../widgets/notices.tsx'
import { Heading } from '../widgets/page.tsx'
import { amend, go, type Route, to } from '../widgets/routes.ts'
import { counted } from '../widgets/words.ts'
import { MovedTrees, useMovedTrees } from './moved-trees.tsx'
import { type Form, flawOf, formOf, keepsStoredCall, send } from './run-form.ts'
import { RunInputs } from './run-inputs.tsx'
import { Preview } from './target-preview.tsx'

const DRAFT_EVERY_MS = 10_000

type Intent = 'dry run' | 'real run'

export function RunView({ here, mayRun }: { here: Route; mayRun: boolean }) {
  const { from } = here.query
  const path = mayRun && from ? `v1/jobs/${encodeURIComponent(from)}/repeat` : undefined
  const { data: draft, error } = usePolled<JobDraft>(path, DRAFT_EVERY_MS)
  const title = from ? (draft?.job.dryRun ? 'Apply a dry run' : 'Run a job again') : 'Run a job'
  return (
    <>
      <Heading
        title={title}
        trail={draft && <a href={to.job(draft.job.jid)}>{callOf(draft.job)}</a>}
        about={
          from
            ? 'What you leave as it is, the master takes from the stored job.'
            : 'See what the target matches, try a dry run, then apply.'
        }
      />
      {!mayRun ? (
        <Forbidden reason="This account may not run jobs." />
      ) : from && draft === undefined ? (
        <Unloaded error={error} />
      ) : (
        <RunForm form={formOf(here, draft)} planned={here.query.planned} />
      )}
    </>
  )
}

/** Why the job cannot be sent so. It does not count a preview that is still on its way. */
function obstacleTo(intent: Intent, form: Form, { data, error, isCurrent }: Matches): string | undefined {
  const { tgt, fun, arg } = form.order
  if (tgt === '') return 'Type a target, such as *.'
  if (fun === '') return 'Type a function, written as module.function, such as test.ping.'
  const dryWord = intent === 'real run' && DRY_RUNNABLE.test(fun) && dryWordIn(arg)
  if (dryWord) return `${dryWord} makes this a dry run. Take it out of the arguments to apply.`
  if (error) return 'Nothing is sent until the minions of the target are known.'
  return flawOf(form) ?? (isCurrent && data?.minions.length === 0 ? 'The target matches no minion.' : undefined)
}

function RunForm({ form, planned }: { form: Form; planned?: string }) {
  const { order, fields, draft } = form
  const subject = JSON.stringify(order)
  const matches = useMatches(order.tgt, order.tgt_type)
  const minions = matches.isCurrent ? (matches.data?.minions ?? []) : []
  const moved = useMovedTrees(draft, planned)
  const sending = useAction(subject)
  // A press that comes before the preview waits for it, unless the form is changed meanwhile.
  const [pressed, setPressed] = useState<{ intent: Intent; subject: string; isRefused?: boolean }>()
  const [asked, setAsked] = useState<{ form: Form; minions: readonly string[] }>()
  const press = pressed?.subject === subject ? pressed : undefined
  const obstacle = press && obstacleTo(press.intent, form, matches)

  const sendAs = (intent: Intent, shown = { form, minions }) =>
    sending.run(async () => {
      const { jid } = await send(shown.form, intent === 'dry run', shown.minions).finally(matches.refresh)
      go(to.job(jid))
    })
  useLayoutEffect(() => {
    if (press === undefined) setPressed(undefined)
    else if (press.isRefused) return
    else if (obstacle !== undefined) setPressed({ ...press, isRefused: true })
    else if (matches.isCurrent) {
      setPressed(undefined)
      if (press.intent === 'dry run') void sendAs('dry run')
      else setAsked({ form, minions })
    }
  }, [press, subject, obstacle, matches.isCurrent])

  const hasDryRun = DRY_RUNNABLE.test(order.fun)
  const first: Intent = hasDryRun ? 'dry run' : 'real run'
  const verbFor = ({ length }: readonly string[]) =>
    `${hasDryRun ? 'Apply to' : 'Run on'} ${length > 0 ? counted(length, 'minion') : 'the target'}`
  const isReady = (intent: Intent) => matches.isCurrent && !sending.busy && !obstacleTo(intent, form, matches)
  const attempt = (intent: Intent) => setPressed(sending.busy ? undefined : { intent, subject })
  const flaw = flawOf(form)

  return (
    <div class="columns">
      <form
        class="panel run"
        onSubmit={(event) => {
          event.preventDefault()
          attempt(first)
        }}
      >
        <RunInputs fields={fields} />
        {draft && <Stored form={form} draft={draft} />}
        <MovedTrees {...moved} />
        {obstacle ? <Alert>{obstacle}</Alert> : flaw && <Warning>{flaw}</Warning>}
        {order.tgt && order.fun && !flaw && <code class="command">{commandLine(order)}</code>}
        {sending.error && !sending.error.isMasterAway && <Alert>{sending.error.message}</Alert>}
        {(sending.error?.isMasterAway || sending.wasCutOff) && (
          <Warning>
            The master may or may not have taken the job. Look under <a href={to.jobs()}>Jobs</a> before sending it
            again.
          </Warning>
        )}
        <div class="actions">
          <button type="submit" class="primary" aria-disabled={!isReady(first)}>
            {hasDryRun ? 'Dry run' : verbFor(minions)}
          </button>
          {hasDryRun && (
            <button type="button" aria-disabled={!isReady('real run')} onClick={() => attempt('real run')}>
              {verbFor(minions)}
            </button>
          )}
        </div>
      </form>
      <Preview matches={matches} isBlank={order.tgt === ''} />
      {asked && (
        <Confirm
          question={`${verbFor(asked.minions)}?`}
          verb={hasDryRun ? 'Apply' : 'Run'}
          onAnswer={(yes) => {
            setAsked(undefined)
            if (yes) void sendAs('real run', asked)
          }}
        >
          <code class="command">{commandLine(asked.form.order)}</code>
          <MovedTrees {...moved} />
        </Confirm>
      )}
    </div>
  )
}

/** What a reader of the fields could not know about the job that they come from. */
function Stored({ form, draft: { job, tgt } }: { form: Form; draft: JobDraft }) {
  return (
    <>
      {tgt !== job.target && form.edits.tgt === undefined && (
        <p class="hint">
          These are the minions that the job went to. Its target matches others: it ran on a subset, or the fleet has
          changed.{' '}
          <button type="button" class="link" onClick={() => amend({ tgt: job.target, type: job.targetType })}>
            Use <code>{job.target.slice(0, 80)}</code> instead
          </button>
        </p>
      )}
      {hasMaskedSecret(form.order.arg) && keepsStoredCall(form) && (
        <p class="hint">The master has the masked secret, and sends it again to the same minions.</p>
      )}
    </>
  )
}
