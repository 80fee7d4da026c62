// Started by a Python script's `Caller`, with the configuration folder; not a command for people.

import { serveScript } from '../../modules/extensions/bridge/clients.ts'
import { field } from '../../modules/extensions/bridge/wire.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { checkRunningAs } from '../../shared/config/running-as.ts'
import { anything, dict, listOf, text } from '../../shared/data/params/types.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { isStateRun } from '../../shared/secrets/unmask.ts'
import { openLog } from '../../shared/system/log/open-log.ts'
import { startRecordingPrograms } from '../../shared/system/process/program-records.ts'
import { callLocally, callWithMaster } from '../call/call.ts'
import { loadMinionConfig } from '../config/load-minion-config.ts'

const folder = process.argv[2] ?? ''

/** A process is taken to run one job at a time. */
let lastCall: Promise<unknown> = Promise.resolve()
let isRecording = false

/** As `brine-call --out=json` would, but an error is thrown. */
async function call(details: Dict): Promise<Value> {
  const { config } = await loadMinionConfig(folder, field(details, 'options', dict))
  if (process.geteuid?.() === 0) checkRunningAs(config.options.user, folder, 'minion', 'run the script with sudo -u')
  config.opts.set('__cli', 'salt-call').set('local', config.masterless)
  if (!isRecording) startRecordingPrograms(config.paths.data)
  isRecording = true
  const fun = field(details, 'fun', text)
  const { value, real, threw } = await (config.masterless ? callLocally : callWithMaster)(
    { fun, positional: field(details, 'arg', listOf(anything)), named: field(details, 'kwarg', dict) },
    config,
    await openLog({ log_level: 'warning' }, 'command'),
  )
  if (threw) throw new BrineError('failed', str(value).replace(/^ERROR: /, ''))
  return real === undefined || isStateRun(fun) ? value : real.value
}

serveScript(async (request, details) => {
  if (request === 'config') return (await loadMinionConfig(folder)).config.opts
  if (request !== 'call') throw new BrineError('invalid', `Python made an unknown request: ${request}`)
  const calling = lastCall.then(() => call(details))
  lastCall = calling.catch(() => {})
  return calling
})
