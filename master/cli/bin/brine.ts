#!/usr/bin/env node
import { parseArguments } from '../../../shared/cli/arguments.ts'
import { parseCommandLine, unparsedNames, withArgumentFlags } from '../../../shared/cli/command-line.ts'
import { exitWhenWritten, runCommand } from '../../../shared/cli/exit.ts'
import { program } from '../../../shared/cli/program.ts'
import { isCompound } from '../../../shared/protocol/compound.ts'
import { parseCompoundCall } from '../compound-call.ts'
import { sendJob, withJobFlags } from '../job-flags.ts'

const command = program('brine', 'Run a function on minions.', [
  "brine '*' test.ping",
  'brine -G role:web state.apply test=True',
  "brine -C 'db* and G@os:Debian' cmd.run 'df -h /' --out=json",
  "brine -b 10% --canary 1 --max-failures 2 'web*' state.apply --group",
  "brine '*' test.echo,cmd.run hello , uptime",
  "brine db1 cmd.run 'apt-get -y upgrade' --follow",
  "brine --async --ttl 3600 'laptop-*' state.apply",
])
  .usage('[options] <target> <function> [arguments...]')
  .argument('[target]', 'a wildcard on minion ids, unless a flag says otherwise')
  .argument('[function]')
  .argument('[arguments...]', 'values, and name=value; read as YAML')

withArgumentFlags(withJobFlags(command))
  .option('--args-separator <text>', 'what stands between the arguments of several functions, instead of a comma')
  .option('-d, --doc', "print the minions' documentation of a module or function")

void runCommand('brine', () => {
  const { args } = parseCommandLine(command)
  const [target, fun = '', ...words] = command.getOptionValue('doc')
    ? [args[0] ?? '*', 'sys.doc', ...args.slice(args[1] === 'sys.doc' ? 2 : 1)]
    : args
  if (target === undefined) return command.error("error: missing required argument 'target'")
  if (fun === '' && !command.getOptionValue('previewTarget'))
    command.error("error: missing required argument 'function'")
  const unparsed = unparsedNames(command.opts())
  const call = isCompound(fun)
    ? parseCompoundCall(fun, words, command.getOptionValue('argsSeparator') || ',', unparsed)
    : { fun, ...parseArguments(words, unparsed) }
  return sendJob(command, target, call)
}).then(exitWhenWritten)
