import { BrineError } from '../../shared/errors/brine-error.ts'
import { bind, type Signature } from '../../shared/params/bind.ts'
import { type Args, defaulted, type Params, required } from '../../shared/params/params.ts'
import { flag, text } from '../../shared/params/types.ts'
import type { Call } from '../../shared/protocol/job.ts'
import { isTruthy } from '../../shared/values/compare.ts'
import { Dict } from '../../shared/values/dict.ts'
import type { Value } from '../../shared/values/value.ts'
import { ALL_STATES, idsByState } from '../commands/key-actions.ts'
import { matches } from '../keys/id-patterns.ts'
import type { KeyDestination } from '../keys/key-ring.ts'
import type { MasterClient } from '../operator/client.ts'
import type { KeyRecord, KeyState } from '../store/store.ts'

interface Wheel<P extends Params = Params> extends Signature<P> {
  run(args: Args<P>, master: MasterClient): Promise<Dict>
}

const wheel = <P extends Params>(definition: Wheel<P>): Wheel => definition
const match = required(text, 'An id, or wildcards between commas.')
const also = (state: KeyState) => defaulted(flag, false, `Take ${state} keys too.`)

const WHEELS = [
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
      return sections(await matching(args.match, master))
    },
  }),
  wheel({
    name: 'key.name_match',
    params: { match },
    run: async (args, master) => sections(await matching(args.match, master)),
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

/** A minion chooses its own id, and one that is called `*` must not stand for the others. */
async function matching(pattern: string, master: MasterClient): Promise<KeyRecord[]> {
  const { keys } = await master.ask('keys', {})
  const exact = keys.filter(({ id }) => id === pattern)
  return exact.length > 0 ? exact : keys.filter(({ id }) => matches(id, pattern))
}

async function move(
  pattern: string,
  from: Partial<Record<KeyState, boolean>>,
  to: KeyDestination & KeyState,
  master: MasterClient,
): Promise<Dict> {
  const keys = (await matching(pattern, master)).filter(({ state }) => from[state])
  const moved = await master.ask('moveKeys', { keys, to })
  return sections(moved.map((key) => ({ ...key, state: to })))
}

function sections(keys: readonly KeyRecord[]): Dict {
  return new Dict([...idsByState(keys, ALL_STATES)].filter(([, ids]) => isTruthy(ids)))
}
