import { hasCode, messageOf } from '../../shared/base/errors/brine-error.ts'
import { type Call, decodeArguments, encodeArguments, type Result } from '../../shared/protocol/job.ts'
import { nextJid } from '../../shared/protocol/names.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { type MinionConfig, withMasterSettings } from '../config/minion-config.ts'
import type { PartialResult } from '../jobs/partial-result.ts'
import type { Channel } from '../link/channel.ts'
import type { Link } from '../link/link.ts'
import { sendToReturners } from '../runtime/returners.ts'
import { Runtime, type RuntimeSetup } from '../runtime/runtime.ts'
import { masterlessUpstream } from '../runtime/upstream.ts'

/** How long a finished call waits for a master that has gone, before it leaves its report to the daemon. */
const UPLOAD_PATIENCE_MS = 5000

export interface CallResult extends Result {
  readonly jid: string
}

export async function callLocally(call: Call, config: MinionConfig, log: Logger): Promise<CallResult> {
  return (await run(call, { config, log, jid: nextJid(), upstream: masterlessUpstream(config, log) })).result
}

export async function callWithMaster(call: Call, config: MinionConfig, log: Logger): Promise<CallResult> {
  const [{ clientLink }, { masterUpstream }] = await Promise.all([
    import('../link/link.ts'),
    import('../runtime/master-upstream.ts'),
  ])
  const link = await clientLink(config, log)
  try {
    const { channel, settings } = await signInFor(call, link)
    const jid = nextJid()
    const partial = config.options.pub_ret ? await openPartialResult(jid, config) : undefined
    const upstream = masterUpstream(channel, config, log, { onProgress: (update) => partial?.result.note(update) })
    const { result, args } = await run(
      call,
      { config: withMasterSettings(config, settings), log, jid, upstream },
      partial,
    )
    if (config.options.pub_ret) {
      await record({ jid, fun: call.fun, args }, result, config, channel).catch((error: unknown) => {
        log.warning(`the master does not have this report yet: ${messageOf(error)}`)
      })
    }
    return result
  } finally {
    await link.close()
  }
}

/** An event needs no master, since it can wait in the spool. Whatever else it asks the master then fails. */
async function signInFor({ fun }: Call, link: Link): Promise<{ channel: Channel; settings?: Uint8Array }> {
  try {
    return { channel: link, settings: (await link.startNow()).settings }
  } catch (error) {
    if (!fun.startsWith('event.') || !hasCode(error, 'unavailable')) throw error
    return { channel: { request: () => Promise.reject(error) } }
  }
}

/** Gives the arguments too, for the history. */
async function run(
  call: Call,
  setup: RuntimeSetup,
  partial?: PartialCall,
): Promise<{ result: CallResult; args: Uint8Array }> {
  // Taken first, because a function may change them.
  const args = encodeArguments(call)
  const runtime = await Runtime.open({ ...setup, log: setup.log.child({ jid: setup.jid, minion: setup.config.id }) })
  const shownArgs = (): Uint8Array => encodeArguments(runtime.secrets.markArguments(decodeArguments(args)))
  partial?.result.noteCall(() => {
    partial.enter()
    return { fun: call.fun, args: shownArgs() }
  })
  try {
    const result = { ...(await runtime.execute(call)), commits: setup.upstream.commits?.() }
    await sendToReturners({ call, result }, runtime.context, setup.config)
    return { result: { ...result, jid: setup.jid }, args: shownArgs() }
  } finally {
    partial?.result.close()
    await runtime.close()
  }
}

/** Lets the daemon report what a call had done, if that call is killed. */
interface PartialCall {
  readonly result: PartialResult
  enter(): void
}

async function openPartialResult(jid: string, config: MinionConfig): Promise<PartialCall | undefined> {
  const { Journal, entryName } = await import('../jobs/journal.ts')
  const name = entryName({ jid, origin: 'minion' })
  // What keeps the journal from opening is told when the call is recorded.
  const journal = await Journal.open(config.paths.journal).catch(() => undefined)
  const result = await journal?.partialResult(name)
  return result && { result, enter: () => journal?.enter(name) }
}

async function record(
  { jid, ...call }: { jid: string; fun: string; args: Uint8Array },
  result: Result,
  config: MinionConfig,
  channel: Channel,
): Promise<void> {
  const [{ Journal }, { reportOf, upload }] = await Promise.all([
    import('../jobs/journal.ts'),
    import('../jobs/reports.ts'),
  ])
  const journal = await Journal.open(config.paths.journal)
  const report = reportOf({ jid, origin: 'minion', call }, result)
  const name = await journal.finish(report)
  const generation = await upload(channel, report, { signal: AbortSignal.timeout(UPLOAD_PATIENCE_MS) })
  await journal.markDelivered(name, generation)
  await journal.trim()
}
