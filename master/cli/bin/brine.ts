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
  .usage('[options] <target> <function> [arguments...]')
  .argument('[target]', 'a wildcard on minion ids, unless a flag says otherwise')
  .argument('[function]')
  .argument('[arguments...]', 'values, and name=value; read as YAML')

withArgumentFlags(withJobFlags(command)).option('-d, --doc', "print the minions' documentation of a module or function")

void runCommand('brine', () => {
  const { args } = parseCommandLine(command)
  const [target, fun = '', ...words] = command.getOptionValue('doc')
    ? [args[0] ?? '*', 'sys.doc', ...args.slice(args[1] === 'sys.doc' ? 2 : 1)]
    : args
  if (target === undefined) return command.error("error: missing required argument 'target'")
  if (fun === '' && !command.getOptionValue('previewTarget'))
    command.error("error: missing required argument 'function'")
  return sendJob(command, target, { fun, ...parseArguments(words, unparsedNames(command.opts())) })
}).then(exitWhenWritten)
