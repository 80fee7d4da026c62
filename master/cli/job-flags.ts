import { type Command, Option } from 'commander'
import { parseWord } from '../../shared/cli/arguments.ts'
import {
  isForProgram,
  naturalFormat,
  type OutputFlags,
  openPrinter,
  type Printer,
  withOutputFlags,
} from '../../shared/cli/printer.ts'
import { type CommonFlags, parseSeconds } from '../../shared/cli/program.ts'
import { OUTPUT_OPTIONS } from '../../shared/config/output-options.ts'
import { dumpJson } from '../../shared/data/json/dump.ts'
import { type Call, encodeArguments } from '../../shared/protocol/job.ts'
import { isStateRun } from '../../shared/secrets/unmask.ts'
import type { TargetExpression, TargetType } from '../../shared/targeting/target-types.ts'
import type { MasterClient } from '../control/client/client.ts'
import type { MasterConfig } from '../core/config.ts'
import { previewTarget, runJob } from '../display/run-job.ts'
import type { DisplayFlags } from '../display/show-job.ts'
import { asOperator, withSignInFlags } from './operator.ts'
import { checkRolloutFlags, parseCount, type RolloutFlags, rolloutOf, withRolloutFlags } from './rollout-flags.ts'

interface JobFlags extends CommonFlags, OutputFlags, RolloutFlags, DisplayFlags {
  readonly timeout?: number
  readonly ttl?: number
  readonly async?: boolean
  readonly showJid?: boolean
  readonly verbose?: boolean
  readonly subset?: number
  readonly metadata?: string
  readonly previewTarget?: boolean
}

/** All that these commands read of the master's configuration. */
const OPTIONS_OF_A_JOB = [
  'root_dir',
  'sock_dir',
  'user',
  'publisher_acl',
  'timeout',
  'output',
  'color',
  ...Object.keys(OUTPUT_OPTIONS),
]

/** The flags of the commands that send a job: `brine` and `brine-cp`. */
export function withJobFlags(command: Command, compoundFlags = '-C, --compound'): Command {
  command
    .option('-t, --timeout <seconds>', 'how long to wait for a minion that is not connected', parseSeconds)
    .option('--ttl <seconds>', 'how long such a minion may still start the job; the timeout unless given', parseSeconds)
    .option('--async', "print the job's id and do not wait")
    .option('-s, --static', 'print all results together at the end')
    .option('--show-jid', "print the job's id first")
    .option('-v, --verbose', 'the same as --show-jid')
    .option('--follow', "print commands' output as it is written")
    .addOption(new Option('--group', 'fold identical results').conflicts('follow'))
    .option('--summary', 'end with a count of the results, even if all went well')
    .option('-p, --progress', 'count the minions on standard error as they end')
    .option('--hide-timeout', 'leave out the minions that are absent, also from the exit status')
    .option('--metadata <yaml>', 'keep this with the job, for jobs.list_jobs search_metadata= and the events')
    .option('--preview-target', 'list the minions that the target matches, and send nothing')
    .option('--subset <count>', 'only this many of them, picked at random', parseCount)
  return withSignInFlags(withOutputFlags(withRolloutFlags(withTargetFlags(command, compoundFlags))))
}

/** What a parsed command needs to send jobs and print their results. */
interface JobCommand {
  readonly config: MasterConfig
  readonly printer: Printer
  readonly master: MasterClient
  readonly patienceMs: number
}

/** Runs `work`, and gives its exit status. */
export function runJobCommand(
  command: Command,
  format: string,
  work: (opened: JobCommand) => Promise<number>,
): Promise<number> {
  const flags = command.opts<JobFlags>()
  return asOperator(command, { needed: OPTIONS_OF_A_JOB }, async (config, master) => {
    const printer = await openPrinter(flags, config.opts, format)
    return work({ config, printer, master, patienceMs: (flags.timeout ?? flags.ttl ?? config.options.timeout) * 1000 })
  })
}

/** Sends a job as the parsed `command` asks, and gives the exit status. */
export function sendJob(command: Command, target: string, call: Call): Promise<number> {
  checkRolloutFlags(command)
  const format = command.opts<JobFlags>().previewTarget ? 'nested' : naturalFormat(call.fun)
  return runJobCommand(command, format, (opened) => send(command, target, call, opened))
}

function send(
  command: Command,
  target: string,
  call: Call,
  { config, printer, master, patienceMs }: JobCommand,
): Promise<number> {
  const flags = command.opts<JobFlags>()
  if (flags.previewTarget) return previewTarget(targetOf(target, command), master, printer)
  const ttl = flags.ttl ?? flags.timeout
  const submission = {
    ...targetOf(target, command),
    fun: call.fun,
    args: encodeArguments(call),
    ttlMs: ttl && ttl * 1000,
    subset: flags.subset,
    metadata: flags.metadata === undefined ? undefined : dumpJson(parseWord(flags.metadata), { portable: true }),
    rollout: rolloutOf(flags),
  }
  const runOptions = {
    ...flags,
    unmask: isForProgram(flags, config.opts) && !isStateRun(call.fun),
    detach: flags.async === true,
    showJid: flags.showJid === true || flags.verbose === true,
    patienceMs,
  }
  return runJob(submission, runOptions, master, printer)
}

const TARGET_OPTIONS: readonly (readonly [TargetType, Option])[] = [
  ['pcre', new Option('-E, --pcre', 'the target is a regular expression')],
  ['list', new Option('-L, --list', 'the target is a list of ids, with commas')],
  ['grain', new Option('-G, --grain', 'the target is grain:wildcard')],
  ['grain_pcre', new Option('-P, --grain-pcre', 'the target is grain:expression')],
  ['pillar', new Option('-I, --pillar', 'the target is key:wildcard in pillar')],
  ['pillar_pcre', new Option('-J, --pillar-pcre', 'the target is key:expression in pillar')],
  ['ipcidr', new Option('-S, --ipcidr', 'the target is an address or subnet')],
  ['nodegroup', new Option('-N, --nodegroup', "the target is one of the master's nodegroups")],
]

function withTargetFlags(command: Command, compoundFlags: string): Command {
  const compound = new Option(compoundFlags, "the target is such as 'web* and G@os:Debian'")
  const options = [...TARGET_OPTIONS.map(([, option]) => option), compound]
  const names = options.map((option) => option.attributeName())
  for (const option of options)
    command.addOption(option.conflicts(names.filter((name) => name !== option.attributeName())))
  return command.option('--delimiter <text>', 'what separates keys in grain and pillar targets, instead of a colon')
}

export function targetOf(target: string, command: Command): TargetExpression {
  const [targetType = command.getOptionValue('compound') ? 'compound' : 'glob'] =
    TARGET_OPTIONS.find(([, option]) => command.getOptionValue(option.attributeName())) ?? []
  return { target, targetType, delimiter: command.getOptionValue('delimiter') }
}
