#!/usr/bin/env node
import { parseArguments } from '../../../shared/cli/arguments.ts'
import { parseCommandLine, unparsedNames, withArgumentFlags } from '../../../shared/cli/command-line.ts'
import { exitWhenWritten, runCommand } from '../../../shared/cli/exit.ts'
import { program } from '../../../shared/cli/program.ts'
import { sendJob, withJobFlags } from '../job-flags.ts'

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

withArgumentFlags(withJobFlags(command))

void runCommand('brine', () => {
  const [target = '', fun = '', ...words] = parseCommandLine(command).args
  if (fun === '' && !command.getOptionValue('previewTarget'))
    command.error("error: missing required argument 'function'")
  return sendJob(command, target, { fun, ...parseArguments(words, unparsedNames(command.opts())) })
}).then(exitWhenWritten)
