import { useState } from 'preact/hooks'
import type { KeyList, KeySummary, Whoami } from '../../master/api/shapes.ts'
import { useAction } from '../api/action.ts'
import { post } from '../api/client.ts'
import { usePolled } from '../api/polling.ts'
import { Confirm } from '../widgets/confirm.tsx'
import { Alert, Notice, Unloaded } from '../widgets/notices.tsx'
import { Choice, chosen, Heading, Search, useSome } from '../widgets/page.tsx'
import { amend, type Route, to } from '../widgets/routes.ts'
import { Badge } from '../widgets/status.tsx'
import { counted, figure, naturally } from '../widgets/words.ts'

const EVERY_MS = 3000
const STATES = { pending: 'Pending', accepted: 'Accepted', rejected: 'Rejected', denied: 'Denied' }
const VERBS = { accept: 'Accept', reject: 'Reject' }
const WHEN_EMPTY = {
  pending: 'A new minion offers its key when it starts, and it appears here.',
  accepted: 'Accept a pending key to let its minion in.',
  rejected: 'A minion whose key is rejected cannot sign in.',
  denied: 'A key is denied when its id already has another.',
}

interface Move {
  readonly verb: keyof typeof VERBS
  /** As they were when the button was pressed. One that arrives later is not among them. */
  readonly keys: readonly KeySummary[]
}

interface KeysProps {
  query: Route['query']
  may: Whoami['may']
  onMoved: () => void
}

export function KeysView({ query, may, onMoved }: KeysProps) {
  const state = chosen(STATES, query.state) ?? 'pending'
  const { id: filter = '' } = query
  const { data, error, refresh } = usePolled<KeyList>(`v1/keys?state=${state}`, EVERY_MS)
  const [asked, setAsked] = useState<Move>()
  const [done, setDone] = useState<Move>()
  const moving = useAction()
  const keys = (data?.keys ?? []).filter(({ id }) => id.includes(filter.trim())).sort((a, b) => naturally(a.id, b.id))
  const [shown, more] = useSome(keys, 50, 200)
  const verbs = (['accept', 'reject'] as const).filter((verb) => state === 'pending' && may[`${verb}Keys`])

  const ask = (move: Move) => setAsked(moving.busy ? undefined : move)
  async function move({ verb, keys }: Move): Promise<void> {
    setDone(undefined)
    try {
      for (const [index, { id, fingerprint }] of keys.entries()) {
        await post(`v1/keys/${verb}`, { id, fingerprint })
        setDone({ verb, keys: keys.slice(0, index + 1) })
      }
    } finally {
      refresh()
      onMoved()
      // The button that had the focus is about to go.
      document.querySelector('main')?.focus({ preventScroll: true })
    }
  }

  return (
    <>
      <Heading title="Keys" about="A minion gets jobs, files and pillar only once its key is accepted.">
        {verbs.includes('accept') && shown.length > 1 && (
          <button type="button" aria-disabled={moving.busy} onClick={() => ask({ verb: 'accept', keys: shown })}>
            Accept the {figure(shown.length)} shown
          </button>
        )}
      </Heading>
      <section class="panel" aria-label="Keys">
        <div class="toolbar">
          <Search label="Filter by id" value={filter} onInput={(id) => amend({ id })} />
          <Choice label="State" options={STATES} value={state} onChange={(value) => amend({ state: value })} />
        </div>
        <div role="status">{done && <Moved {...done} />}</div>
        {moving.error && <Alert>{moving.error.message}</Alert>}
        {data === undefined && <Unloaded error={error} />}
        {data && keys.length === 0 && (
          <Notice title={`No ${state} keys`}>
            {data.keys.length ? 'None matches the filter.' : WHEN_EMPTY[state]}
          </Notice>
        )}
        {keys.length > 0 && <KeyTable keys={shown} verbs={verbs} isBusy={moving.busy} onAsk={ask} />}
        {more}
      </section>
      {data && (
        <p class="hint">
          The master's own fingerprint, for <code>master_finger</code>: <code>{data.masterFingerprint}</code>
        </p>
      )}
      {data?.saltMasterFingerprint && (
        <p class="hint">
          On a Salt minion, it is: <code>{data.saltMasterFingerprint}</code>
        </p>
      )}
      {asked && (
        <ConfirmMove
          {...asked}
          onAnswer={(yes) => {
            setAsked(undefined)
            if (yes) void moving.run(() => move(asked))
          }}
        />
      )}
    </>
  )
}

function named(keys: Move['keys']): string {
  return keys.length === 1 ? `the key of ${keys[0]?.id}` : counted(keys.length, 'key')
}

function Moved({ verb, keys }: Move) {
  return (
    <p class="done">
      <Badge word="succeeded">{`${VERBS[verb]}ed ${named(keys)}.`}</Badge>
    </p>
  )
}

function ConfirmMove({ verb, keys, onAnswer }: Move & { onAnswer: (yes: boolean) => void }) {
  return (
    <Confirm question={`${VERBS[verb]} ${named(keys)}?`} verb={VERBS[verb]} onAnswer={onAnswer}>
      <code class="command">
        {keys.length === 1 ? (
          <span class="fingerprint">{keys[0]?.fingerprint}</span>
        ) : (
          keys.map(({ id }) => id).join(', ')
        )}
      </code>
      {verb === 'accept' ? (
        <p>
          Any machine can claim any id. To be sure, compare the fingerprint with what{' '}
          <code>{keys.every(({ kind }) => kind === 'salt') ? 'salt-call' : 'brine-call'} --local key.finger</code>{' '}
          prints on the minion.
        </p>
      ) : (
        <p>
          The minion will not be able to sign in. <code>brine-key</code> can undo this.
        </p>
      )}
    </Confirm>
  )
}

interface KeyTableProps {
  keys: readonly KeySummary[]
  verbs: readonly Move['verb'][]
  isBusy: boolean
  onAsk: (move: Move) => void
}

function KeyTable({ keys, verbs, isBusy, onAsk }: KeyTableProps) {
  return (
    <table class="stacking">
      <thead>
        <tr>
          <th>Minion</th>
          <th>Fingerprint</th>
          <th>
            <span class="unseen">Actions</span>
          </th>
        </tr>
      </thead>
      <tbody>
        {keys.map((key) => (
          <tr key={key.id}>
            <th scope="row">
              {key.state === 'accepted' ? <a href={to.minion(key.id)}>{key.id}</a> : key.id}
              {key.kind === 'salt' && <span class="muted"> · Salt</span>}
            </th>
            <td>
              <code class="fingerprint muted">{key.fingerprint}</code>
            </td>
            <td class="row-actions">
              {verbs.map((verb) => (
                <button
                  key={verb}
                  type="button"
                  class={verb === 'accept' ? 'primary' : undefined}
                  aria-label={`${VERBS[verb]} ${key.id}`}
                  aria-disabled={isBusy}
                  onClick={() => onAsk({ verb, keys: [key] })}
                >
                  {VERBS[verb]}
                </button>
              ))}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  )
}
