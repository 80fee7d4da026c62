import { on } from 'node:events'
import { backgroundKeysOf } from '../../modules/agent/background-entries.ts'
import { announceJob } from '../../modules/agent/running-jobs.ts'
import { Catalog } from '../../modules/api/catalog.ts'
import { builtInFunctions } from '../../modules/catalog.ts'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import { Exit } from '../../shared/cli/exit.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { decodeArguments, encodeArguments } from '../../shared/protocol/job.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { nextJid } from '../../shared/protocol/names.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { openLog } from '../../shared/system/log/open-log.ts'
import { startRecordingPrograms } from '../../shared/system/process/program-records.ts'
import { stateFunctions } from '../../states/commands/catalog.ts'
import { type MinionConfig, minionConfig, withMasterSettings } from '../config/minion-config.ts'
import type { Channel } from '../link/channel.ts'
import { masterUpstream } from '../runtime/master-upstream.ts'
import { sendToReturners } from '../runtime/returners.ts'
import { Runtime } from '../runtime/runtime.ts'
import { masterlessUpstream, type Upstream } from '../runtime/upstream.ts'
import { BorrowedLink, tellDaemon } from './borrowed-link.ts'
import type { FromDaemon, StartMessage } from './job-messages.ts'
import { entryName, Journal } from './journal.ts'
import { ProgressSender } from './progress-sender.ts'
import { reportOf, upload } from './reports.ts'

type Messages = AsyncIterableIterator<FromDaemon[]>

/** The life of a process that the daemon started. */
export async function performTask(): Promise<void> {
  // The iterator keeps what the daemon says while the job is still being set up.
  const messages: Messages = on(process, 'message', { close: ['disconnect'] })
  const [start] = ((await messages.next()).value ?? []) as [StartMessage?]
  if (start === undefined) return
  if (start.kind === 'listReadOnly') return shareReadOnly()
  const config = minionConfig(decodeDict(start.opts))
  const log = await openLog(config.options, 'daemon')
  if (start.kind === 'job') {
    const jobLog = log.child({ jid: start.job.jid, minion: config.id })
    return runJob(start, messages, withMasterSettings(config, start.settings), jobLog)
  }
  if (start.kind === 'beacon') return runBeacon(start, withMasterSettings(config, start.settings), log)
  const runtime = await Runtime.open({ config, log, jid: nextJid(), upstream: masterlessUpstream(config) })
  await shareGrains(runtime.context.grains)
  await runtime.close()
}

async function runJob(
  { job, grains, own }: Extract<StartMessage, { kind: 'job' }>,
  messages: Messages,
  config: MinionConfig,
  log: Logger,
): Promise<void> {
  const { jid, fun, args } = job
  const journal = await Journal.open(config.paths.journal)
  const subject = { jid, origin: own ? 'minion' : 'master' } as const
  const reported = own?.reported ?? true
  if (reported && !(await journal.start(entryName(subject)))) return
  announceJob(config.paths.data, { jid, fun, schedule: own?.schedule })
  startRecordingPrograms(config.paths.data)
  const partial = reported ? await journal.partialResult(entryName(subject)) : undefined
  const link = new BorrowedLink(config, log)
  const progress = new ProgressSender(jid, link, job.watched === true)
  void resumeWhenWatched(progress, messages)
  const upstream = masterUpstream(link, config, log, {
    jid,
    onGrains: shareGrains,
    onProgress(update) {
      progress.note(update)
      partial?.note(update)
    },
  })
  const runtime = await Runtime.open({
    config,
    log,
    jid,
    upstream: sharingBackgroundKeys(upstream, config),
    grains: decodeDict(grains),
  })
  const ownCall = () => ({ fun, args: encodeArguments(runtime.secrets.markArguments(decodeArguments(args))) })
  if (own) partial?.noteCall(ownCall)
  const result = {
    ...(await runtime.execute({ fun, ...decodeArguments(args) })),
    warnings: runtime.warnings,
    commits: upstream.commits?.(),
  }
  runtime.flushProgress()
  partial?.close()
  await progress.finish()
  const call = own ? ownCall() : { fun, args }
  if (reported) await spoolOrSend(reportOf({ ...subject, call }, result), journal, link, log)
  else if (result.retcode !== 0)
    log.error(`the scheduled ${fun} failed${typeof result.value === 'string' ? `: ${result.value}` : ''}`)
  const order = own?.returners && { ...own.returners, settings: decodeDict(own.returners.settings) }
  await sendToReturners({ call: { fun, ...decodeArguments(args) }, result, order }, runtime.context, config)
  await Promise.all([runtime.close(), link.close()])
}

/** After a fault the process ends, and the daemon starts another in a while. */
async function runBeacon(
  { beacon, grains }: Extract<StartMessage, { kind: 'beacon' }>,
  config: MinionConfig,
  log: Logger,
): Promise<void> {
  const { pollSaltBeacon } = await import('./salt-beacon.ts')
  const link = new BorrowedLink(config, log)
  const upstream = masterUpstream(link, config, log)
  const runtime = await Runtime.open({ config, log, jid: nextJid(), upstream, grains: decodeDict(grains) })
  let hasFailed = false
  try {
    await pollSaltBeacon(beacon, runtime.context, config.paths.extensions)
  } catch (error) {
    runtime.context.log.error(`the beacon '${beacon.name}' failed, and will be tried again: ${messageOf(error)}`)
    hasFailed = true
  }
  await Promise.all([runtime.close(), link.close()])
  if (hasFailed) process.exit(Exit.failed)
}

async function resumeWhenWatched(progress: ProgressSender, messages: Messages): Promise<void> {
  for await (const [message] of messages) if (message?.kind === 'watched') progress.resume()
}

async function spoolOrSend(report: Report, journal: Journal, channel: Channel, log: Logger): Promise<void> {
  try {
    await journal.finish(report)
  } catch (error) {
    log.error(`cannot spool the report of job ${report.jid}, so it is sent from memory: ${messageOf(error)}`)
    await upload(channel, report, { persist: true })
  }
}

async function shareGrains(grains: Dict): Promise<void> {
  await tellDaemon({ kind: 'grains', data: encodeValue(grains) })
}

async function shareReadOnly(): Promise<void> {
  const functions = new Catalog([...builtInFunctions, stateFunctions])
  const modules = await Promise.all((await functions.moduleNames()).map((name) => functions.inModule(name)))
  const readOnly = modules.flat().filter(({ effect }) => effect !== 'writes')
  await tellDaemon({ kind: 'readOnly', data: encodeValue(new Dict(readOnly.map(({ name }) => [name, true]))) })
}

/** Lets the daemon know of the schedule, beacons and mine functions in the minion's own pillar, whenever a job fetches it. */
function sharingBackgroundKeys(upstream: Upstream, { opts }: MinionConfig): Upstream {
  return {
    ...upstream,
    async fetchPillar(query, context, held) {
      const pillar = await upstream.fetchPillar(query, context, held)
      const isOwn = (['saltenv', 'pillarenv'] as const).every((name) => (query[name] ?? null) === opts.get(name))
      if (isOwn) await tellDaemon({ kind: 'pillar', data: encodeValue(backgroundKeysOf(pillar)) })
      return pillar
    },
  }
}
