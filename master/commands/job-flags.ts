import type { Command } from 'commander'
import { naturalFormat, type OutputFlags, openPrinter, withOutputFlags } from '../../shared/cli/printer.ts'
import { type CommonFlags, parseSeconds } from '../../shared/cli/program.ts'
import { type Call, encodeArguments } from '../../shared/protocol/job.ts'
import { loadMasterConfig } from '../config/master-config.ts'
import { MasterClient } from '../operator/client.ts'
import { runJob } from './run-job.ts'
import { targetOf, withTargetFlags } from './target-flags.ts'

interface JobFlags extends CommonFlags, OutputFlags {
  readonly timeout?: number
  readonly ttl?: number
  readonly async?: boolean
  readonly static?: boolean
  readonly showJid?: boolean
  readonly verbose?: boolean
}

/** The flags of the commands that send a job: `brine` and `brine-cp`. */
export function withJobFlags(command: Command): Command {
  command
    .option('-t, --timeout <seconds>', 'how long to wait for a minion that is not connected', parseSeconds)
    .option('--ttl <seconds>', 'how long such a minion may still start the job; the timeout unless given', parseSeconds)
    .option('--async', "print the job's id and do not wait")
    .option('-s, --static', 'print all results together at the end')
    .option('--show-jid', "print the job's id first")
    .option('-v, --verbose', 'the same as --show-jid')
  return withOutputFlags(withTargetFlags(command))
}

/** Sends a job as the parsed `command` asks, and gives the exit status. */
export async function sendJob(command: Command, target: string, call: Call): Promise<number> {
  const flags = command.opts<JobFlags>()
  const config = loadMasterConfig(flags.configDir)
  const printer = await openPrinter(flags, config.opts, naturalFormat(call.fun))
  const ttl = flags.ttl ?? flags.timeout
  const submission = {
    ...targetOf(target, command),
    fun: call.fun,
    args: encodeArguments(call),
    ttlMs: ttl && ttl * 1000,
  }
  const manner = {
    detach: flags.async === true,
    together: flags.static === true || printer.format === 'json',
    showJid: flags.showJid === true || flags.verbose === true,
    patienceMs: (flags.timeout ?? flags.ttl ?? config.options.timeout) * 1000,
  }
  return runJob(submission, manner, new MasterClient(config.paths), printer)
}
