import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { required } from '../../../shared/data/params/params.ts'
import { oneOf, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { fingerprint } from '../../../shared/system/crypto/keys.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { bareCall } from '../../control/access/permissions.ts'
import { keyFingerprint, kindOf, saltFingerprint } from '../../core/keys/key-text.ts'
import { KEY_STATES, type KeyRecord, type KeyState } from '../../core/store.ts'
import { readObject } from '../http/bodies.ts'
import { type Exchange, router, type Session } from '../http/exchange.ts'
import type { Clients } from '../salt/clients.ts'
import type { KeyAction, KeyList, KeySummary } from '../shapes.ts'

const CHOICE = { id: required(text, 'The minion.'), fingerprint: required(text, 'Of the key that was shown.') }

interface Move {
  /** The wheel function that does the same, with the keywords that it would need. */
  readonly fun: string
  readonly named?: Readonly<Record<string, boolean>>
  readonly from: readonly KeyState[]
  readonly to: 'accepted' | 'rejected' | 'deleted'
}

const MOVES: Readonly<Record<KeyAction, Move>> = {
  accept: { fun: 'key.accept', from: ['pending'], to: 'accepted' },
  reject: { fun: 'key.reject', from: ['pending'], to: 'rejected' },
  replace: { fun: 'key.accept', named: { include_denied: true }, from: ['denied'], to: 'accepted' },
  delete: { fun: 'key.delete', from: KEY_STATES, to: 'deleted' },
}
const ACTIONS = Object.keys(MOVES) as KeyAction[]

/** A grant may name the id under `args` or under `kwargs`. Gives the form that it allows, if any. */
function grantedCall({ fun, named = {} }: Move, id: string, { permissions }: Session): Call | undefined {
  return [
    { fun, positional: [], named: Dict.of({ match: id, ...named }) },
    { fun, positional: [id], named: Dict.of(named) },
  ].find((call) => permissions.mayCall('wheel', call))
}

/** Each route takes the permission of the wheel function that does the same. */
export function keyRoutes({ master, log }: RunnerCaller, clients: Clients) {
  function authorize(c: Exchange, call: Call): void {
    clients.require('wheel')
    clients.masterCalls.authorize({ ...call, kind: 'wheel' }, c.var.session)
  }

  async function decide(c: Exchange, move: Move): Promise<Response> {
    const { session } = c.var
    const { fun, named, from, to } = move
    const { id, fingerprint: shown } = bind({ name: c.req.path, params: CHOICE }, [], await readObject(c))
    authorize(c, grantedCall(move, id, session) ?? { ...bareCall(fun), named: Dict.of({ match: id, ...named }) })
    const keys = (await master.ask('keys', {})).keys.filter(
      (key) => key.id === id && from.includes(key.state) && keyFingerprint(key) === shown,
    )
    const [moved] = await master.ask('moveKeys', { keys, to })
    if (moved === undefined)
      throw new BrineError('not_found', `'${id}' has no ${to === 'deleted' ? '' : `${from} `}key with this fingerprint`)
    log.info(`${session.user} ${to} the key of ${id}`)
    return c.json(summaryOf(to === 'deleted' ? moved : { ...moved, state: to }))
  }

  const routes = router()
  for (const action of ACTIONS) routes.post(`/v1/keys/${action}`, (c) => decide(c, MOVES[action]))
  return routes.get('/v1/keys', async (c) => {
    authorize(c, bareCall('key.list_all'))
    const asked = c.req.query('state')
    const states = asked === undefined ? KEY_STATES : [readAs(oneOf(...KEY_STATES), asked, "'state'")]
    const { masterKey, saltMasterKey, keys } = await master.ask('keys', { withSaltMasterKey: true })
    const listed = keys.filter(({ state }) => states.includes(state)).sort((a, b) => (a.id < b.id ? -1 : 1))
    return c.json({
      masterFingerprint: fingerprint(masterKey),
      saltMasterFingerprint: saltMasterKey && saltFingerprint(saltMasterKey),
      counts: Object.fromEntries(KEY_STATES.map((state) => [state, keys.filter((key) => key.state === state).length])),
      keys: listed.map((key) => ({ ...summaryOf(key), actions: actionsOn(key, c.var.session) })),
    } satisfies KeyList)
  })
}

function summaryOf(key: KeyRecord): KeySummary {
  return { id: key.id, state: key.state, kind: kindOf(key), fingerprint: keyFingerprint(key) }
}

function actionsOn({ id, state }: KeyRecord, session: Session): KeyAction[] {
  return ACTIONS.filter((action) => MOVES[action].from.includes(state) && grantedCall(MOVES[action], id, session))
}
