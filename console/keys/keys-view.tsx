import { useState } from 'preact/hooks'
import type { KeyList } from '../../master/api/shapes.ts'
import { compileGlob, hasGlob } from '../../shared/data/python/glob.ts'
import { useAction } from '../api/action.ts'
import { usePolled } from '../api/polling.ts'
import { Alert, Notice, Unloaded, Warning } from '../widgets/notices.tsx'
import { Choice, chosen, Heading, Search, useSome } from '../widgets/page.tsx'
import { amend, type Route, to } from '../widgets/routes.ts'
import { counted, figure, naturally } from '../widgets/words.ts'
import { ConfirmMove, type Move, Moved, moveKeys, type Outcome, VERBS } from './key-moves.tsx'

const EVERY_MS = 3000
const STATES = { pending: 'Pending', accepted: 'Accepted', rejected: 'Rejected', denied: 'Denied' }
const MAX_FILTER_LENGTH = 4096
const WHEN_EMPTY = {
  pending: 'A new minion offers its key when it starts, and it appears here.',
  accepted: 'Accept a pending key to let its minion in.',
  rejected: 'A minion whose key is rejected cannot sign in.',
  denied: 'A key is denied when its id already has another.',
}

/** A part of an id, or a wildcard for the whole. Commas separate several. */
function matcherOf(filter: string): (id: string) => boolean {
  const parts = filter
    .slice(0, MAX_FILTER_LENGTH)
    .split(',')
    .flatMap((part) => part.trim() || [])
  const matchers = parts.map((part) => compileGlob(hasGlob(part) ? part : `*${part}*`))
  return (id) => matchers.length === 0 || matchers.some((matches) => matches(id))
}

export function KeysView({ query, onMoved }: { query: Route['query']; onMoved: () => void }) {
  const state = chosen(STATES, query.state) ?? 'pending'
  const { id: filter = '' } = query
  const { data, error, isCurrent, refresh } = usePolled<KeyList>(`v1/keys?state=${state}`, EVERY_MS)
  const [asked, setAsked] = useState<Move>()
  const [done, setDone] = useState<Outcome>()
  const moving = useAction(state)
  const matches = matcherOf(filter)
  const keys = (data?.keys ?? []).filter(({ id }) => matches(id)).sort((a, b) => naturally(a.id, b.id))
  const [shown, more] = useSome(keys, 50, 200)
  const acceptable = shown.filter(({ actions }) => actions.includes('accept'))
  const isBusy = moving.busy || !isCurrent
  const { pending = 0, denied = 0 } = data?.counts ?? {}
  const withCount = (name: string, count: number) => (count > 0 ? `${name} ${figure(count)}` : name)
  const tabs = { ...STATES, pending: withCount(STATES.pending, pending), denied: withCount(STATES.denied, denied) }

  const ask = (move: Move) => setAsked(isBusy ? undefined : move)
  async function move(asked: Move): Promise<void> {
    setDone(undefined)
    await moveKeys(asked, setDone).finally(() => {
      refresh()
      onMoved()
    })
  }

  return (
    <>
      <Heading title="Keys" about="A minion gets jobs, files and pillar only once its key is accepted.">
        {acceptable.length > 1 && (
          <button type="button" aria-disabled={isBusy} onClick={() => ask({ action: 'accept', keys: acceptable })}>
            Accept the {figure(acceptable.length)} {acceptable.length === shown.length ? 'shown' : 'that you may'}
          </button>
        )}
      </Heading>
      {denied > 0 && <Denied count={denied} isShown={state === 'denied'} />}
      <section class="panel" aria-label="Keys">
        <div class="toolbar">
          <Search label="Filter by id" value={filter} onInput={(id) => amend({ id })} />
          <Choice label="State" options={tabs} value={state} onChange={(value) => amend({ state: value })} />
        </div>
        <div role="status">{done && <Moved {...done} />}</div>
        {moving.error && <Alert>{moving.error.message}</Alert>}
        {moving.wasCutOff && <Warning>The master was away for a time. The list shows which keys are left.</Warning>}
        {data === undefined && <Unloaded error={error} />}
        {data && keys.length === 0 && (
          <Notice title={`No ${state} keys`}>
            {data.keys.length ? 'None matches the filter.' : WHEN_EMPTY[state]}
          </Notice>
        )}
        {keys.length > 0 && <KeyTable keys={shown} isBusy={isBusy} onAsk={ask} />}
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

function Denied({ count, isShown }: { count: number; isShown: boolean }) {
  return (
    <Warning>
      <strong>
        Another machine has claimed {count === 1 ? 'an id that is' : `${counted(count, 'id')} that are`} taken.
      </strong>{' '}
      {isShown ? (
        'If the host was rebuilt, check the fingerprint and replace its key. If it is a clone, give it an id of its own and delete the denied key. If it is neither, find out what it is.'
      ) : (
        <a href={to.keys({ state: 'denied' })}>Review the denied {count === 1 ? 'key' : 'keys'}</a>
      )}
    </Warning>
  )
}

interface KeyTableProps {
  keys: KeyList['keys']
  isBusy: boolean
  onAsk: (move: Move) => void
}

function KeyTable({ keys, isBusy, onAsk }: KeyTableProps) {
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
              {key.kind === 'salt' && (
                <>
                  {' '}
                  <span class="tag">Salt</span>
                </>
              )}
            </th>
            <td>
              <code class="fingerprint muted">{key.fingerprint}</code>
            </td>
            <td class="row-actions">
              {key.actions.map((action) => (
                <button
                  key={action}
                  type="button"
                  class={action === 'accept' ? 'primary' : undefined}
                  aria-label={`${VERBS[action][0]} ${key.id}`}
                  aria-disabled={isBusy}
                  onClick={() => onAsk({ action, keys: [key] })}
                >
                  {VERBS[action][0]}
                </button>
              ))}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  )
}
