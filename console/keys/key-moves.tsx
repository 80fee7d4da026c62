import type { KeyAction, KeySummary } from '../../master/api/shapes.ts'
import { asApiError, post } from '../api/client.ts'
import { Confirm } from '../widgets/confirm.tsx'
import { Alert } from '../widgets/notices.tsx'
import { Badge } from '../widgets/status.tsx'
import { counted } from '../widgets/words.ts'

export const VERBS: Readonly<Record<KeyAction, readonly [now: string, done: string]>> = {
  accept: ['Accept', 'Accepted'],
  reject: ['Reject', 'Rejected'],
  replace: ['Replace', 'Replaced'],
  delete: ['Delete', 'Deleted'],
}

export interface Move {
  readonly action: KeyAction
  /** As they were when the button was pressed. One that arrives later is not among them. */
  readonly keys: readonly KeySummary[]
}

/** `keys` are those that have moved. */
export interface Outcome extends Move {
  readonly refusals: readonly string[]
}

/** A key that is refused does not hold up the others. A master that is away, or a session that has ended, does. */
export async function moveKeys({ action, keys }: Move, tell: (outcome: Outcome) => void): Promise<void> {
  let outcome: Outcome = { action, keys: [], refusals: [] }
  for (const key of keys) {
    const { id, fingerprint } = key
    const error = await post(`v1/keys/${action}`, { id, fingerprint }).then(() => undefined, asApiError)
    if (error?.isMasterAway || error?.status === 401) throw error
    const reason = error?.status === 404 ? 'its key was changed elsewhere after it was shown.' : error?.message
    outcome = error
      ? { ...outcome, refusals: [...outcome.refusals, `Left out ${id}: ${reason}`] }
      : { ...outcome, keys: [...outcome.keys, key] }
    tell(outcome)
  }
}

function named(keys: Move['keys']): string {
  return keys.length === 1 ? `the key of ${keys[0]?.id}` : counted(keys.length, 'key')
}

export function Moved({ action, keys, refusals }: Outcome) {
  return (
    <div class="stack">
      {keys.length > 0 && <Badge word="succeeded">{`${VERBS[action][1]} ${named(keys)}.`}</Badge>}
      {refusals.map((refusal) => (
        <Alert key={refusal}>{refusal}</Alert>
      ))}
    </div>
  )
}

export function ConfirmMove({ action, keys, onAnswer }: Move & { onAnswer: (yes: boolean) => void }) {
  const [verb] = VERBS[action]
  const command = keys.every(({ kind }) => kind === 'salt') ? 'salt-call' : 'brine-call'
  return (
    <Confirm question={`${verb} ${named(keys)}?`} verb={verb} onAnswer={onAnswer}>
      <ul class="command key-list" tabIndex={keys.length > 1 ? 0 : undefined}>
        {keys.map(({ id, fingerprint }) => (
          <li key={id}>
            {keys.length > 1 && <bdi class="strong">{id}</bdi>}
            <code class="fingerprint">{fingerprint}</code>
          </li>
        ))}
      </ul>
      {action === 'replace' && (
        <p>This key is accepted in the place of the one that the id has. The machine with that one is cut off.</p>
      )}
      {(action === 'accept' || action === 'replace') && (
        <p>
          Any machine can claim any id. To be sure, compare the fingerprint with what{' '}
          <code>{command} --local key.finger</code> prints on the minion.
        </p>
      )}
      {action === 'reject' && <p>The minion will not be able to sign in until this key is deleted.</p>}
      {action === 'delete' && (
        <p>
          {keys.some(({ state }) => state === 'accepted') &&
            'The minion is cut off, its open jobs end, and its grains, mine and last highstate are dropped. '}
          A machine that is still running will offer its key again.
        </p>
      )}
    </Confirm>
  )
}
