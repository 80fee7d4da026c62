import * as z from 'zod'
import { hasCode } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { MAX_ARGUMENT_BYTES } from '../../../shared/protocol/limits.ts'
import { isJid } from '../../../shared/protocol/names.ts'
import { MAX_PEER_TIMEOUT_MS, type PeerCall } from '../../../shared/protocol/peer-calls.ts'
import type { Secret } from '../../../shared/secrets/forms.ts'
import type { MinionServices } from '../services.ts'
import { type Command, command, Prepared, type Request } from './command.ts'
import { withinLimit } from './conversions.ts'
import type { ServedSecrets } from './served-secrets.ts'
import type { Threads } from './threads.ts'
import { TARGET, TARGET_TYPE, VALUE } from './wire/fields.ts'

const CALL = z.object({ fun: z.string().max(255), arg: z.array(VALUE).default([]) })
const JOB = CALL.extend({
  tgt: TARGET,
  tgt_type: TARGET_TYPE,
  /** A returner, which the target would have to be told of. */
  ret: z.literal('').optional(),
  tmo: VALUE.transform((seconds) => Number(String(seconds)))
    .pipe(z.number().min(0))
    .catch(5),
})

interface Setup extends Pick<MinionServices, 'peer'> {
  readonly secrets: ServedSecrets
  readonly threads: Threads
}

/** What `publish.publish`, `publish.full_data` and `publish.runner` ask of the master. */
export function peerCommands({ peer, secrets, threads }: Setup): Record<string, Command> {
  async function callOf({ fun, arg }: z.output<typeof CALL>, { sender, nonce }: Request): Promise<PeerCall> {
    const list = withinLimit(encodeValue(arg), MAX_ARGUMENT_BYTES, "a job's arguments")
    const args = await threads.bulk.run('readPeerArguments', { list, secrets: await secrets.of(sender.id) })
    return { fun, args, ticket: nonce }
  }

  /** The minion will have these secrets, and masks nothing itself. */
  async function handOver(id: string, answer: { packed: Uint8Array; secrets: readonly Secret[] }): Promise<Prepared> {
    await secrets.add(id, answer.secrets)
    return new Prepared('packed', answer.packed)
  }

  return {
    minion_pub: command({ lane: 'peer' }, JOB, (load, request) =>
      emptyIfDenied(async () => {
        const timeoutMs = Math.min(Math.ceil(load.tmo * 1000), MAX_PEER_TIMEOUT_MS)
        const job = { ...(await callOf(load, request)), target: load.tgt, targetType: load.tgt_type, timeoutMs }
        const { jid, minions } = await peer.publish(request.sender.id, job)
        return jid === undefined ? new Dict() : Dict.of({ jid, minions: [...minions] })
      }),
    ),
    pub_ret: command(
      { lane: 'peer' },
      z.object({ jid: z.string().refine(isJid) }),
      async ({ jid }, { sender: { id } }) =>
        handOver(id, await threads.bulk.run('packPeerResults', await peer.results(id, { jid }))),
    ),
    minion_runner: command({ lane: 'peer' }, CALL, (load, request) =>
      emptyIfDenied(async () => {
        const { payload } = await peer.run(request.sender.id, await callOf(load, request))
        return handOver(request.sender.id, await threads.bulk.run('packReal', payload))
      }),
    ),
  }
}

/** Salt's modules know a refusal by an empty answer, and then say what to configure. The reason is in the master's log. */
function emptyIfDenied(work: () => Promise<Value | Prepared>): Promise<Value | Prepared> {
  return work().catch((error: unknown) => {
    if (hasCode(error, 'denied')) return new Dict()
    throw error
  })
}
