import * as z from 'zod'
import { Dict } from '../../../shared/data/values/dict.ts'
import { encodeArguments } from '../../../shared/protocol/job.ts'
import { MAX_ARGUMENT_BYTES } from '../../../shared/protocol/limits.ts'
import type { Report } from '../../../shared/protocol/messages.ts'
import { isJid, nextJid } from '../../../shared/protocol/names.ts'
import { toPayload } from '../../../shared/protocol/payload.ts'
import type { Commit } from '../../../shared/system/files/git-pins.ts'
import { RecentJobs } from '../../core/recent-jobs.ts'
import type { Store } from '../../core/store.ts'
import type { MinionServices } from '../services.ts'
import { type Command, command } from './command.ts'
import { fromSaltArguments, withinLimit } from './conversions.ts'
import type { Deliveries } from './deliveries.ts'
import type { Publisher } from './publisher.ts'
import type { ServedSecrets } from './served-secrets.ts'
import type { Threads } from './threads.ts'
import type { Trees } from './trees.ts'
import { BYTES, VALUE } from './wire/fields.ts'
import { pack, unpack } from './wire/msgpack.ts'

/** A result this small, with its envelope and token, is not made to wait behind a storm of highstate reports. */
const SMALL_RETURN_BYTES = 2048

/** A compound call has one for each function, by name or in their order. */
const eachFunction = <T>(one: z.ZodType<T>) =>
  z.preprocess((given) => (given instanceof Dict ? given.values() : [given].flat()), z.array(one))

const RETURN = z.object({
  jid: z.string().max(64),
  fun: eachFunction(z.string()).transform(String).pipe(z.string().max(255)),
  fun_args: z.array(VALUE).default([]),
  /** Still packed. */
  return: BYTES.default(pack(null)),
  // A module can put anything in these, and its result is still worth having.
  retcode: eachFunction(z.int())
    .transform((codes) => codes.find(Boolean) ?? 0)
    .optional()
    .catch(1),
  success: eachFunction(z.boolean())
    .transform((all) => all.every(Boolean))
    .optional()
    .catch(undefined),
  schedule: VALUE.optional(),
})
type Return = z.output<typeof RETURN>

export interface ReturnSetup extends Pick<MinionServices, 'jobs'> {
  readonly store: Pick<Store, 'job'>
  readonly publisher: Pick<Publisher, 'takeAnswer'>
  readonly deliveries: Pick<Deliveries, 'forget' | 'wasGivenUp'>
  readonly secrets: ServedSecrets
  readonly threads: Threads
  readonly trees: Pick<Trees, 'commitsOf'>
}

/** Makes a Salt minion's return into the report that a Brine minion would have sent, and answers once that is stored. */
export function returnCommand({ jobs, store, publisher, deliveries, secrets, threads, trees }: ReturnSetup): Command {
  const recentJobs = new RecentJobs(store)
  let lastOwnJid: string | undefined

  function ownJid(): string {
    lastOwnJid = nextJid(lastOwnJid)
    return lastOwnJid
  }

  async function mask(id: string, call: NonNullable<Report['call']>, result: Uint8Array, commits: readonly Commit[]) {
    const thread = result.length <= SMALL_RETURN_BYTES ? threads.jobs : threads.bulk
    return thread.run('maskResult', { call, result, commits, secrets: await secrets.of(id) })
  }

  async function keep(id: string, load: Return): Promise<void> {
    const isPublished = load.schedule === undefined && isJid(load.jid)
    // The store has no record of a job that salt-master published, and takes it from the report.
    const job = isPublished ? await recentJobs.get(load.jid) : undefined
    const { fun, args } = job ?? callOf(load)
    // One byte holds a bool, None or a small number, and so no secret.
    const masked =
      job !== undefined && load.return.length === 1
        ? { payload: toPayload(unpack(load.return)), args, isKept: true }
        : await mask(id, { fun, args }, load.return, await trees.commitsOf(id, load.jid))
    // The scheduler says `success` of any function that did not raise, and salt-call does not say it at all.
    const retcode = load.retcode || (load.success === false || !masked.isKept ? 1 : 0)
    // The store keeps only the first report of a job, so a result that comes too late is kept as a run of its own.
    const isOwn = !isPublished || deliveries.wasGivenUp(id, load.jid)
    await jobs.report(id, {
      jid: isOwn ? ownJid() : load.jid,
      origin: isOwn ? 'minion' : 'master',
      status: retcode === 0 ? 'succeeded' : 'failed',
      retcode,
      call: { fun, args: masked.args },
      ownHighstate: masked.isKept ? undefined : false,
      payload: masked.payload,
    })
    deliveries.forget(id, load.jid)
  }

  return command(
    { lane: (bytes) => (bytes <= SMALL_RETURN_BYTES ? 'job' : 'return'), writes: true },
    RETURN,
    async (load, { sender: { id } }) => {
      // 'nocache' is how a schedule asks for its result not to be kept.
      if (load.jid !== 'nocache' && !publisher.takeAnswer(id, load.jid, load.return, jobs)) await keep(id, load)
      return true
    },
  )
}

function callOf({ jid, fun, fun_args, schedule }: Return): NonNullable<Report['call']> {
  const source = schedule !== undefined ? 'schedule' : isJid(jid) ? 'publication' : 'command line'
  const args = encodeArguments(fromSaltArguments(fun_args, source))
  return { fun, args: withinLimit(args, MAX_ARGUMENT_BYTES, "a job's arguments") }
}
