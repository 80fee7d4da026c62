import { useState } from 'preact/hooks'
import type { FleetSummary, JobReceipt } from '../../master/api/shapes.ts'
import { shellWords } from '../../shared/base/text/shell-words.ts'
import { useAction } from '../api/action.ts'
import { post } from '../api/client.ts'
import { commandLine, DRY_RUNNABLE, hasMaskedSecret, type Order } from '../api/command.ts'
import { usePolled } from '../api/polling.ts'
import { type Matches, useMatches } from '../api/targets.ts'
import { Confirm } from '../widgets/confirm.tsx'
import { Alert, Forbidden, Notice, Unloaded } from '../widgets/notices.tsx'
import { chosen, Heading, Panel, useSome } from '../widgets/page.tsx'
import { amend, go, type Route, type Typed, to } from '../widgets/routes.ts'
import { standingOf } from '../widgets/standing.ts'
import { Badge } from '../widgets/status.tsx'
import { counted, naturally } from '../widgets/words.ts'

const TARGET_KINDS = {
  compound: 'Compound',
  glob: 'Wildcard',
  list: 'List',
  pcre: 'Regular expression',
  grain: 'Grain',
  grain_pcre: 'Grain expression',
  pillar: 'Pillar',
  pillar_pcre: 'Pillar expression',
  pillar_exact: 'Exact pillar',
  ipcidr: 'Subnet',
  nodegroup: 'Nodegroup',
}
const COMMON_FUNCTIONS = ['state.apply', 'test.ping', 'cmd.run', 'grains.items', 'pkg.version', 'service.restart']
const FLEET_EVERY_MS = 10_000

export function RunView({ query, typed, mayRun }: { query: Route['query']; typed?: Typed; mayRun: boolean }) {
  return (
    <>
      <Heading title="Run a job" about="See what the target matches, try a dry run, then apply." />
      {mayRun ? (
        <RunForm query={query} typed={typed ?? { words: '', batch: '' }} />
      ) : (
        <Forbidden reason="This account may not run jobs." />
      )}
    </>
  )
}

function RunForm({ query, typed }: { query: Route['query']; typed: Typed }) {
  const { tgt = '', fun = 'state.apply' } = query
  const type = chosen(TARGET_KINDS, query.type) ?? 'compound'
  const matches = useMatches(tgt, type)
  const [isAsking, setAsking] = useState(false)
  const sending = useAction()

  const words = shellWords(typed.words)
  const order: Order = { tgt: tgt.trim(), tgt_type: type, fun: fun.trim(), arg: words ?? [], batch: typed.batch.trim() }
  const count = matches.isCurrent ? (matches.data?.minions.length ?? 0) : 0
  const flaw = flawOf(words)
  const isReady = count > 0 && order.fun !== '' && flaw === undefined && !sending.busy
  const hasDryRun = DRY_RUNNABLE.test(order.fun)
  const verb = `${hasDryRun ? 'Apply to' : 'Run on'} ${count > 0 ? counted(count, 'minion') : 'the target'}`

  const send = (...more: string[]) =>
    sending.run(async () => {
      const request = { ...order, arg: [...order.arg, ...more], batch: order.batch || undefined }
      go(to.job((await post<JobReceipt>('v1/jobs', request)).jid), typed)
    })
  const ask = () => setAsking(isReady)
  function onSubmit(event: Event): void {
    event.preventDefault()
    if (!hasDryRun) ask()
    else if (isReady) void send('test=True')
  }

  return (
    <div class="columns">
      <form class="panel run" onSubmit={onSubmit}>
        <Inputs {...{ tgt, type, fun, typed }} />
        {flaw && <Alert>{flaw}</Alert>}
        {order.tgt && order.fun && words && <code class="command">{commandLine(order)}</code>}
        {sending.error && (
          <Alert>
            {sending.error.isMasterAway
              ? 'The master did not answer, and may or may not have taken the job. Look under Jobs before sending it again.'
              : sending.error.message}
          </Alert>
        )}
        <div class="actions">
          <button type="submit" class="primary" aria-disabled={!isReady}>
            {hasDryRun ? 'Dry run' : verb}
          </button>
          {hasDryRun && (
            <button type="button" aria-disabled={!isReady} onClick={ask}>
              {verb}
            </button>
          )}
        </div>
      </form>
      <Preview matches={matches} isBlank={order.tgt === ''} />
      {isAsking && (
        <Confirm
          question={`${verb}?`}
          verb={hasDryRun ? 'Apply' : 'Run'}
          onAnswer={(yes) => {
            setAsking(false)
            if (yes) void send()
          }}
        >
          <code class="command">{commandLine(order)}</code>
        </Confirm>
      )}
    </div>
  )
}

function flawOf(words: readonly string[] | undefined): string | undefined {
  if (words === undefined) return 'The arguments have a quote that is not closed.'
  return hasMaskedSecret(words) ? 'A secret in these arguments was masked. Type it in again.' : undefined
}

function Inputs({ tgt, type, fun, typed }: { tgt: string; type: string; fun: string; typed: Typed }) {
  const retype = (changes: Partial<Typed>) => amend({}, { ...typed, ...changes })
  return (
    <>
      <Field label="Target" placeholder="web* and G@os:Debian" value={tgt} onInput={(tgt) => amend({ tgt })} />
      <label class="field">
        Kind
        <select value={type} onChange={({ currentTarget }) => amend({ type: currentTarget.value })}>
          {Object.entries(TARGET_KINDS).map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <Field label="Function" list="functions" value={fun} onInput={(fun) => amend({ fun })} />
      <datalist id="functions">
        {COMMON_FUNCTIONS.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <Field label="At a time" placeholder="All, 5 or 10%" value={typed.batch} onInput={(batch) => retype({ batch })} />
      <Field
        label="Arguments"
        placeholder="As in a shell: nginx pillar='{port: 8080}'"
        value={typed.words}
        onInput={(words) => retype({ words })}
      />
    </>
  )
}

interface FieldProps {
  label: string
  value: string
  placeholder?: string
  list?: string
  onInput: (value: string) => void
}

function Field({ label, onInput, ...input }: FieldProps) {
  return (
    <label class="field">
      {label}
      <input
        {...input}
        type="text"
        spellcheck={false}
        autocapitalize="none"
        autocomplete="off"
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
      />
    </label>
  )
}

function Preview({ matches: { data, error }, isBlank }: { matches: Matches; isBlank: boolean }) {
  const count = data && !error && <span role="status">{counted(data.minions.length, 'minion')}</span>
  return (
    <Panel title="The target matches" aside={count}>
      {isBlank ? (
        <Notice title="No target yet">
          Type one, such as <code>*</code>, to see its minions. Nothing is sent to them.
        </Notice>
      ) : error?.status === 400 ? (
        <Alert>{error.message}</Alert>
      ) : data && !error ? (
        <Matched {...data} />
      ) : (
        <Unloaded error={error} />
      )}
    </Panel>
  )
}

function Matched({ minions, unknown }: NonNullable<Matches['data']>) {
  const fleet = usePolled<FleetSummary>('v1/fleet', FLEET_EVERY_MS).data?.minions ?? []
  const standings = new Map(fleet.map((minion) => [minion.id, standingOf(minion)]))
  const offline = minions.filter((id) => standings.get(id) === 'offline').length
  const [shown, more] = useSome(minions.toSorted(naturally), 24)
  return (
    <>
      {unknown.length > 0 && <Alert>{`No accepted key: ${unknown.join(', ')}`}</Alert>}
      {minions.length === 0 && <Notice title="No minion matches" />}
      {offline > 0 && (
        <p class="hint">
          {counted(offline, 'minion')} offline. The job expires for any that does not come back in time.
        </p>
      )}
      <ul class="chips">
        {shown.map((id) => (
          <li key={id} title={standings.get(id)}>
            <Badge word={standings.get(id) ?? ''}>
              <bdi>{id}</bdi>
            </Badge>
          </li>
        ))}
      </ul>
      {more}
    </>
  )
}
