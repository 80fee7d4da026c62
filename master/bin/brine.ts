#!/usr/bin/env node
import { parseArguments } from '../../shared/cli/arguments.ts'
import { runCommand } from '../../shared/cli/exit.ts'
import { naturalFormat, type OutputFlags, openPrinter, withOutputFlags } from '../../shared/cli/printer.ts'
import { type CommonFlags, parseSeconds, program } from '../../shared/cli/program.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import { runJob } from '../commands/run-job.ts'
import { targetOf, withTargetFlags } from '../commands/target-flags.ts'
import { loadMasterConfig } from '../config/master-config.ts'
import { MasterClient } from '../operator/client.ts'

interface Flags extends CommonFlags, OutputFlags {
  readonly timeout?: number
  readonly ttl?: number
  readonly async?: boolean
  readonly static?: boolean
  readonly showJid?: boolean
  readonly verbose?: boolean
}

const command = program('brine', 'Run a function on minions.', [
  "brine '*' test.ping",
  'brine -G role:web state.apply test=True',
  "brine -C 'db* and G@os:Debian' cmd.run 'df -h /' --out=json",
  "brine --async --ttl 3600 'laptop-*' state.apply",
])
  .argument('<target>', 'a wildcard on minion ids, unless a flag says otherwise')
  .argument('<function>')
  .argument('[arguments...]', 'values, and name=value; read as YAML')
  .option('-t, --timeout <seconds>', 'how long to wait for a minion that is not connected', parseSeconds)
  .option('--ttl <seconds>', 'how long such a minion may still start the job; the timeout unless given', parseSeconds)
  .option('--async', "print the job's id and do not wait")
  .option('-s, --static', 'print all results together at the end')
  .option('--show-jid', "print the job's id first")
  .option('-v, --verbose', 'the same as --show-jid')
withOutputFlags(withTargetFlags(command))

await runCommand('brine', async () => {
  const flags = command.parse().opts<Flags>()
  const [target = '', fun = '', ...words] = command.args
  const config = loadMasterConfig(flags.configDir)
  const printer = await openPrinter(flags, config.opts, naturalFormat(fun))
  const ttl = flags.ttl ?? flags.timeout
  const submission = {
    ...targetOf(target, command),
    fun,
    args: encodeArguments(parseArguments(words)),
    ttlMs: ttl && ttl * 1000,
  }
  const manner = {
    detach: flags.async === true,
    together: flags.static === true || printer.format === 'json',
    showJid: flags.showJid === true || flags.verbose === true,
    patienceMs: (flags.timeout ?? flags.ttl ?? config.options.timeout) * 1000,
  }
  return runJob(submission, manner, new MasterClient(config.paths), printer)
})
