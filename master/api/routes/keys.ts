import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { required } from '../../../shared/data/params/params.ts'
import { oneOf, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { fingerprint } from '../../../shared/system/crypto/keys.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { bareCall } from '../../control/access/permissions.ts'
import { keyFingerprint, kindOf, saltFingerprint } from '../../core/keys/key-text.ts'
import { KEY_STATES, type KeyRecord } from '../../core/store.ts'
import { readObject } from '../http/bodies.ts'
import { type Exchange, router } from '../http/exchange.ts'
import type { Clients } from '../salt/clients.ts'
import type { KeyList, KeySummary } from '../shapes.ts'

const CHOICE = { id: required(text, 'The minion.'), fingerprint: required(text, 'Of the key that was shown.') }

/** Each route takes the permission of the wheel function that does the same. */
export function keyRoutes({ master, log }: RunnerCaller, clients: Clients) {
  function authorize(c: Exchange, fun: string, named = new Dict()): void {
    clients.require('wheel')
    clients.masterCalls.authorize({ ...bareCall(fun), named, kind: 'wheel' }, c.var.session)
  }

  async function decide(c: Exchange, fun: string, to: 'accepted' | 'rejected'): Promise<Response> {
    const chosen = bind({ name: c.req.path, params: CHOICE }, [], await readObject(c))
    authorize(c, fun, Dict.of({ match: chosen.id }))
    const keys = (await master.ask('keys', {})).keys.filter(
      (key) => key.id === chosen.id && key.state === 'pending' && keyFingerprint(key) === chosen.fingerprint,
    )
    const [moved] = await master.ask('moveKeys', { keys, to })
    if (moved === undefined)
      throw new BrineError('not_found', `'${chosen.id}' has no pending key with this fingerprint`)
    log.info(`${c.var.session.user} ${to} the key of ${moved.id}`)
    return c.json(summaryOf({ ...moved, state: to }))
  }

  return router()
    .get('/v1/keys', async (c) => {
      authorize(c, 'key.list_all')
      const asked = c.req.query('state')
      const states = asked === undefined ? KEY_STATES : [readAs(oneOf(...KEY_STATES), asked, "'state'")]
      const { masterKey, saltMasterKey, keys } = await master.ask('keys', { withSaltMasterKey: true })
      const listed = keys.filter(({ state }) => states.includes(state)).sort((a, b) => (a.id < b.id ? -1 : 1))
      return c.json({
        masterFingerprint: fingerprint(masterKey),
        saltMasterFingerprint: saltMasterKey && saltFingerprint(saltMasterKey),
        keys: listed.map(summaryOf),
      } satisfies KeyList)
    })
    .post('/v1/keys/accept', (c) => decide(c, 'key.accept', 'accepted'))
    .post('/v1/keys/reject', (c) => decide(c, 'key.reject', 'rejected'))
}

function summaryOf(key: KeyRecord): KeySummary {
  return { id: key.id, state: key.state, kind: kindOf(key), fingerprint: keyFingerprint(key) }
}
