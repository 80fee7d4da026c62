import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { mentions, nearMiss, refuseDryRun, refuseKeywords } from '../../shared/data/params/near-misses.ts'
import { type Args, defaulted, keywords, optional, required } from '../../shared/data/params/params.ts'
import { flag, listOf, text } from '../../shared/data/params/types.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Context } from '../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../api/function.ts'
import { readSourceText } from '../files/sources/unverified.ts'
import { SystemFiles } from '../grains/system-files.ts'
import { which as findOnPath } from '../process/which.ts'
import { COMMAND_PARAMS, type CommandArgs, commandLine, UNSUPPORTED_COMMAND_ARGUMENTS } from './params.ts'
import { type CommandOptions, type CommandResult, runCommand } from './run-command.ts'

type Name = `cmd.${string}`

const RUN_PARAMS = {
  cmd: required(commandLine, 'The command line, or a list of its words.'),
  ...COMMAND_PARAMS,
  redirect_stderr: optional(flag, 'Mixes standard error into standard output. Only `run` and `shell` do by default.'),
  raise_err: defaulted(flag, false, 'A status other than 0 is an error.'),
}

/** Whether an operator asked for this very function, rather than a template or another function. */
function isTheJob(name: Name, context: Context): boolean {
  return context.environment.agent !== undefined && context.opts.get('fun') === name
}

function noteStatus({ retcode }: CommandResult, args: CommandArgs, context: Context): void {
  if (retcode && !args.ignore_retcode) context.fail(retcode)
}

async function runLine(
  name: Name,
  args: Args<typeof RUN_PARAMS> & CommandOptions,
  context: Context,
): Promise<CommandResult> {
  const live = isTheJob(name, context)
  const { result } = await runCommand(args.cmd, { ...args, live, python_shell: args.python_shell ?? live }, context)
  noteStatus(result, args, context)
  if (args.raise_err && context.retcode !== 0)
    throw new BrineError('failed', result.stdout || `the command ended with status ${result.retcode}`)
  return result
}

function lineRunner(
  name: Name,
  summary: string,
  pick: (result: CommandResult) => Plain,
  defaults: Pick<Partial<CommandOptions>, 'python_shell' | 'redirect_stderr' | 'bg'> = {},
): ExecutionFunction<typeof RUN_PARAMS> {
  return {
    name,
    summary,
    examples: [`brine '*' ${name} 'ls -l /etc | head'`],
    effect: 'writes',
    params: RUN_PARAMS,
    maxPositional: name === 'cmd.shell' ? 6 : 10,
    unsupported: UNSUPPORTED_COMMAND_ARGUMENTS,
    async run(args, context) {
      const { python_shell = defaults.python_shell, redirect_stderr = defaults.redirect_stderr } = args
      const bg = defaults.bg ?? args.bg
      return pick(await runLine(name, { ...args, python_shell, redirect_stderr, bg }, context))
    },
  }
}

const stdout = (result: CommandResult): string => result.stdout
const whole = (result: CommandResult): CommandResult => result
const status = (result: CommandResult): number | null => result.retcode

export const run = lineRunner('cmd.run', 'Runs a command and gives its output.', stdout, { redirect_stderr: true })

export const shell = lineRunner('cmd.shell', 'Runs a command through a shell and gives its output.', stdout, {
  redirect_stderr: true,
  python_shell: true,
})

export const runStdout = lineRunner('cmd.run_stdout', 'Runs a command and gives its standard output.', stdout)

export const runStderr = lineRunner('cmd.run_stderr', 'Runs a command and gives its standard error.', (r) => r.stderr)

export const runAll = lineRunner('cmd.run_all', 'Runs a command and gives its pid, retcode, stdout and stderr.', whole)

export const retcode = lineRunner('cmd.retcode', 'Runs a command and gives its exit status.', status, {
  redirect_stderr: true,
})

export const runBg = defineFunction({
  ...lineRunner('cmd.run_bg', 'Starts a command and gives its pid.', ({ pid }) => ({ pid }), { bg: true }),
  maxPositional: 2,
})

export const runChroot = defineFunction({
  name: 'cmd.run_chroot',
  maxPositional: 8,
  summary: 'Like `cmd.run_all`, through a shell inside another root folder. Nothing is mounted there.',
  effect: 'writes',
  params: { root: required(text, 'The new root.'), ...RUN_PARAMS },
  unsupported: [...UNSUPPORTED_COMMAND_ARGUMENTS, 'binds'],
  run: (args, context) => runLine('cmd.run_chroot', { ...args, python_shell: args.python_shell ?? true }, context),
})

const SCRIPT_PARAMS = {
  source: required(text, 'A `salt://`, `http://` or `https://` URL, or a local path.'),
  args: optional(commandLine, "The script's arguments, as one line or as a list."),
  ...COMMAND_PARAMS,
  kwargs: keywords('Variables for the template, directly or within `context`.'),
}

/** A template may read any keyword, but one such as `runsa` that it never mentions was meant for the call. */
async function refuseMisspeltLimits(name: Name, args: Args<typeof SCRIPT_PARAMS>, context: Context): Promise<void> {
  for (const [key, value] of args.kwargs) {
    const miss = nearMiss(str(key), value, (limit) => limit === 'test' || limit in SCRIPT_PARAMS)
    if (miss === undefined || miss.kind === 'plural') continue
    const template = await readSourceText(context, args.source, args.saltenv ?? context.saltenv)
    if (template === undefined || mentions(template, str(key))) continue
    const hint = miss.meant === 'test' ? '' : ` Did you mean '${miss.meant}'?`
    throw new BrineError('invalid', `${name} has no argument '${str(key)}', and the script does not read it.${hint}`)
  }
}

function scriptRunner(
  name: Name,
  summary: string,
  pick: (result: CommandResult) => Plain,
  defaultTemplate?: string,
): ExecutionFunction<typeof SCRIPT_PARAMS> {
  return {
    name,
    summary,
    examples: [`brine '*' ${name} salt://scripts/rotate.sh '--keep 7'`],
    effect: 'writes',
    params: SCRIPT_PARAMS,
    maxPositional: 9,
    unsupported: UNSUPPORTED_COMMAND_ARGUMENTS,
    async run(args, context) {
      const { runScript } = await import('./run-script.ts')
      const options = { ...args, template: args.template ?? defaultTemplate, live: isTheJob(name, context) }
      refuseDryRun(name, args.kwargs)
      if (!options.template) refuseKeywords({ name, params: SCRIPT_PARAMS }, args.kwargs, "'template' is given")
      await refuseMisspeltLimits(name, args, context)
      const nested = args.kwargs.get('context')
      const variables = args.kwargs.update(nested instanceof Dict ? nested : [])
      const finished = await runScript({ ...args, variables }, options, context)
      const result = finished?.result ?? { pid: 0, retcode: 1, stdout: '', stderr: '', cache_error: true }
      noteStatus(result, args, context)
      return pick(result)
    },
  }
}

export const script = scriptRunner(
  'cmd.script',
  'Fetches a script and runs it, with the result of `cmd.run_all`.',
  whole,
)

export const scriptRetcode = scriptRunner(
  'cmd.script_retcode',
  'Fetches a script, renders it with Jinja, runs it and gives its exit status.',
  status,
  'jinja',
)

const { cwd, ...AFTER_CWD } = COMMAND_PARAMS

const CODE_PARAMS = {
  lang: required(text, 'The interpreter, such as `python3`.'),
  code: required(text, 'The program.'),
  cwd,
  args: optional(commandLine, 'One argument for the program, or a list of them.'),
  ...AFTER_CWD,
}

function codeRunner(
  name: Name,
  summary: string,
  pick: (result: CommandResult) => Plain,
): ExecutionFunction<typeof CODE_PARAMS> {
  return {
    name,
    summary,
    examples: [`brine '*' ${name} python3 'print(6 * 7)'`],
    effect: 'writes',
    params: CODE_PARAMS,
    unsupported: UNSUPPORTED_COMMAND_ARGUMENTS,
    async run(args, context) {
      const { runCode } = await import('./run-script.ts')
      const code = { interpreter: [args.lang], code: args.code, args: [args.args ?? []].flat() }
      const { result } = await runCode(code, { ...args, live: isTheJob(name, context) }, context)
      noteStatus(result, args, context)
      return pick(result)
    },
  }
}

export const execCode = codeRunner(
  'cmd.exec_code',
  'Runs code in an interpreter and gives its standard output.',
  stdout,
)

export const execCodeAll = codeRunner(
  'cmd.exec_code_all',
  'Runs code in an interpreter, with the result of `cmd.run_all`.',
  whole,
)

export const which = defineFunction({
  name: 'cmd.which',
  summary: 'Gives the path of a program, or None.',
  effect: 'reads',
  params: { cmd: required(text, 'The name of the program.') },
  run: ({ cmd }) => findOnPath(cmd),
})

export const whichBin = defineFunction({
  name: 'cmd.which_bin',
  summary: 'Gives the path of the first of several programs that is installed, or None.',
  effect: 'reads',
  params: { cmds: required(listOf(text), 'The names to try.') },
  run: ({ cmds }) => cmds.map(findOnPath).find(Boolean),
})

export const hasExec = defineFunction({
  name: 'cmd.has_exec',
  summary: 'Tells whether a program is installed.',
  effect: 'reads',
  params: { cmd: required(text, 'The name of the program.') },
  run: ({ cmd }) => findOnPath(cmd) !== undefined,
})

export const shells = defineFunction({
  name: 'cmd.shells',
  summary: 'Lists the shells in /etc/shells.',
  effect: 'reads',
  params: {},
  run: () => new SystemFiles().rows('/etc/shells').flat(),
})
