import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { bind, type Signature } from '../../shared/data/params/bind.ts'
import { type Args, defaulted, optional, type Params, required } from '../../shared/data/params/params.ts'
import { anything, flag, mapOf, oneOrMore, refine, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Call } from '../../shared/protocol/job.ts'
import { formatKey, KeyPair } from '../../shared/system/crypto/keys.ts'
import type { MasterClient } from '../control/client/client.ts'
import { checkedId, matches } from '../core/keys/ids.ts'
import type { KeyDestination } from '../core/keys/key-ring.ts'
import {
  ALL_STATES,
  DETAILS,
  type Detail,
  detailsByState,
  idsByState,
  LISTS,
  masterDetails,
  SECTIONS,
} from '../core/keys/listing.ts'
import type { KeyRecord, KeyState } from '../core/store.ts'

interface Wheel<P extends Params = Params> extends Signature<P> {
  run(args: Args<P>, master: MasterClient): Promise<Dict>
}

const wheel = <P extends Params>(definition: Wheel<P>): Wheel => definition
const match = required(text, 'An id, or wildcards between commas.')
const also = (state: KeyState) => defaulted(flag, false, `Take ${state} keys too.`)

const listed = refine(
  text,
  'accepted, pre, rejected, denied or all',
  (word) => [...LISTS].find(([start]) => word.startsWith(start))?.[1],
)
const keysize = optional(anything, "Brine's keys have one size.")

const shown = (name: string, detail: Detail): Wheel =>
  wheel({
    name,
    params: { match },
    unsupported: ['hash_type'],
    run: async (args, master) => detailsByState(await matching(args.match, master), detail),
  })

const masterShown = (name: string, detail: Detail): Wheel =>
  wheel({
    name,
    params: {},
    unsupported: ['hash_type'],
    run: async (_args, master) => masterDetails(await master.ask('keys', { withSaltMasterKey: true }), detail),
  })

/** Takes exact ids under their sections, as `key.list_all` gives them. */
const byDict = (name: string, to: KeyDestination): Wheel =>
  wheel({
    name,
    params: {
      match: required(mapOf(oneOrMore(text)), 'Ids, by section.'),
      ...{ include_accepted: also('accepted'), include_rejected: also('rejected'), include_denied: also('denied') },
    },
    async run(args, master) {
      const isTaken = (state: KeyState): boolean => to === 'deleted' || state === 'pending' || args[`include_${state}`]
      const keys = (await master.ask('keys', {})).keys.filter(
        ({ id, state }) => state !== to && isTaken(state) && args.match.get(SECTIONS[state])?.includes(id),
      )
      const moved = await master.ask('moveKeys', { keys, to })
      return idsByState(to === 'deleted' ? [] : moved.map((key) => ({ ...key, state: to })))
    },
  })

export const WHEELS = [
  ...[shown('key.finger', DETAILS.fingerprint), shown('key.print', DETAILS.contents)],
  ...[masterShown('key.finger_master', DETAILS.fingerprint), masterShown('key.master_key_str', DETAILS.contents)],
  ...[
    byDict('key.accept_dict', 'accepted'),
    byDict('key.reject_dict', 'rejected'),
    byDict('key.delete_dict', 'deleted'),
  ],
  wheel({
    name: 'key.list',
    params: { match: required(listed, 'The keys to list.') },
    run: async (args, master) => idsByState((await master.ask('keys', {})).keys, args.match),
  }),
  wheel({
    name: 'key.gen',
    params: { id_: optional(text, 'It makes no difference.'), keysize },
    run: async () => filesOf(new KeyPair()),
  }),
  wheel({
    name: 'key.gen_accept',
    params: {
      id_: required(text, 'The minion.'),
      keysize,
      force: defaulted(flag, false, 'Replace a key that it has.'),
    },
    run: ({ id_, force }, master) => generateAccepted(checkedId(id_), force, master),
  }),
  wheel({
    name: 'key.accept',
    params: { match, include_rejected: also('rejected'), include_denied: also('denied') },
    run: (args, master) =>
      move(
        args.match,
        { pending: true, rejected: args.include_rejected, denied: args.include_denied },
        'accepted',
        master,
      ),
  }),
  wheel({
    name: 'key.reject',
    params: { match, include_accepted: also('accepted'), include_denied: also('denied') },
    run: (args, master) =>
      move(
        args.match,
        { pending: true, accepted: args.include_accepted, denied: args.include_denied },
        'rejected',
        master,
      ),
  }),
  wheel({
    name: 'key.delete',
    params: { match },
    async run(args, master) {
      await master.ask('moveKeys', { keys: await matching(args.match, master), to: 'deleted' })
      return idsByState(await matching(args.match, master))
    },
  }),
  wheel({
    name: 'key.name_match',
    params: { match },
    run: async (args, master) => idsByState(await matching(args.match, master)),
  }),
  wheel({
    name: 'key.list_all',
    params: {},
    run: async (_args, master) => idsByState((await master.ask('keys', {})).keys, ALL_STATES),
  }),
]

/** Calls one of Salt's wheel functions, of which Brine has those for keys. */
export async function callWheel({ fun, positional, named }: Call, master: MasterClient): Promise<Value> {
  const found = WHEELS.find(({ name }) => name === fun)
  if (found !== undefined) return found.run(bind(found, positional, named), master)
  const names = WHEELS.map(({ name }) => name)
  throw new BrineError('unsupported', `there is no wheel function '${fun}'; Brine has ${names.join(', ')}`)
}

async function matching(pattern: string, master: MasterClient): Promise<KeyRecord[]> {
  return (await master.ask('keys', {})).keys.filter(({ id }) => matches(id, pattern))
}

async function move(
  pattern: string,
  from: Partial<Record<KeyState, boolean>>,
  to: KeyDestination & KeyState,
  master: MasterClient,
): Promise<Dict> {
  const keys = (await matching(pattern, master)).filter(({ state }) => from[state])
  const moved = await master.ask('moveKeys', { keys, to })
  return idsByState(moved.map((key) => ({ ...key, state: to })))
}

/** Empty, as in Salt, if the id has an accepted key. One that only waits or was rejected gives way. */
async function generateAccepted(id: string, force: boolean, master: MasterClient): Promise<Dict> {
  const keys = (await master.ask('keys', {})).keys.filter((key) => key.id === id)
  if (!force && keys.some(({ state }) => state === 'accepted')) return new Dict()
  await master.ask('moveKeys', { keys, to: 'deleted' })
  const pair = new KeyPair()
  if (
    (await master.ask('addKey', { id, state: 'accepted', algorithm: 'x25519', publicKey: pair.publicKey })) !==
    'accepted'
  )
    throw new BrineError('failed', `a minion offered a key for '${id}' meanwhile; try again`)
  return filesOf(pair)
}

function filesOf({ secretKey, publicKey }: KeyPair): Dict {
  return Dict.of({ priv: formatKey('secret', secretKey), pub: formatKey('public', publicKey) })
}
