#!/usr/bin/env node
import { parseArguments } from '../../../shared/cli/arguments.ts'
import { exitWhenWritten, runCommand } from '../../../shared/cli/exit.ts'
import { program } from '../../../shared/cli/program.ts'
import { sendJob, withJobFlags } from '../job-flags.ts'
import { saltfileFlags } from '../saltfile.ts'

const command = program('brine', 'Run a function on minions.', [
  "brine '*' test.ping",
  'brine -G role:web state.apply test=True',
  "brine -C 'db* and G@os:Debian' cmd.run 'df -h /' --out=json",
  "brine -b 10% --canary 1 --max-failures 2 'web*' state.apply --group",
  "brine db1 cmd.run 'apt-get -y upgrade' --follow",
  "brine --async --ttl 3600 'laptop-*' state.apply",
])
  .argument('<target>', 'a wildcard on minion ids, unless a flag says otherwise')
  .argument('[function]')
  .argument('[arguments...]', 'values, and name=value; read as YAML')

withJobFlags(command).option('--saltfile <file>', "take more flags from this file's `salt` section")

void runCommand('brine', () => {
  const saltfile = command.parse().getOptionValue('saltfile')
  // The command line comes last, so that it wins.
  if (saltfile !== undefined) command.parse([...saltfileFlags(saltfile), ...process.argv.slice(2)], { from: 'user' })
  const [target = '', fun = '', ...words] = command.args
  if (fun === '' && !command.getOptionValue('previewTarget'))
    command.error("error: missing required argument 'function'")
  return sendJob(command, target, { fun, ...parseArguments(words) })
}).then(exitWhenWritten)
