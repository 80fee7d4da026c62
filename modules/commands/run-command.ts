import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { statSync } from 'node:fs'
import { homedir } from 'node:os'
import { isAbsolute } from 'node:path'
import { TextDecoder } from 'node:util'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { str } from '../../shared/data/values/repr.ts'
import { type TracedCommand, traceCommand } from '../../shared/system/log/trace.ts'
import type { ProgramOptions } from '../../shared/system/process/run-program.ts'
import { splitWords } from '../../shared/system/process/split-words.ts'
import type { Context } from '../api/context.ts'
import { renderArgument } from '../files/sources/unverified.ts'
import { findIdentity, homeOrRoot, type Identity, identityVariables, loginVariables } from '../process/identity.ts'
import { type Argv, type Launch, prepareLaunch } from '../process/launch.ts'
import { runPiped } from '../process/run-piped.ts'
import { which } from '../process/which.ts'
import type { CommandArgs } from './params.ts'

/** LANG and LC_ALL are left as they are, as in Salt. */
const C_LOCALE = Object.fromEntries(
  'CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION'
    .split(' ')
    .map((category) => [`LC_${category}`, 'C'])
    .concat([['LANGUAGE', 'C']]),
)

export interface CommandOptions extends CommandArgs {
  readonly redirect_stderr?: boolean
  /** A folder to make the root of the file system. */
  readonly root?: string
  /** Whether an operator may watch the output. What a template reads from a command may be secret. */
  readonly live?: boolean
}

/** Salt's shape. A command left in the background has no status. */
export type CommandResult = {
  readonly pid: number
  readonly retcode: number | null
  readonly stdout: string
  readonly stderr: string
}

export interface Finished {
  readonly result: CommandResult
  readonly timedOut: boolean
}

/** Runs a command line, or a list of words, which no shell ever sees. */
export async function runCommand(
  command: string | string[],
  given: CommandOptions,
  context: Context,
): Promise<Finished> {
  const render = (text: string): Promise<string> =>
    renderArgument(context, text, given.saltenv ?? context.saltenv, given.template)
  const options = { ...given, cwd: given.cwd && (await render(given.cwd)) }
  const line = typeof command === 'string' ? await render(command) : await Promise.all(command.map(render))
  const launch = await planLaunch(line, options)
  const shown = options.output_loglevel === 'quiet' ? undefined : line
  const traced = { program: launch.argv[0], line: shown, startedAt: performance.now() }
  try {
    if (!options.bg) return await runToEnd(line, launch, options, context, traced)
    const started = await startInBackground(launch)
    traceCommand(traced, { status: null, timedOut: false })
    return started
  } finally {
    context.forgetFacts()
  }
}

/** Never the `shell` grain: while pillar renders, a minion would get to choose a program on the master. */
export function shellOf({ shell }: CommandArgs): string {
  const wanted = shell || process.env.SHELL || '/bin/sh'
  const path = which(wanted)
  if (path === undefined) throw new BrineError('not_found', `The shell ${wanted} is not available`)
  return path
}

export function requireFolder(cwd: string): void {
  if (!isAbsolute(cwd) || !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new BrineError('invalid', `Specified cwd '${cwd}' either not absolute or does not exist`)
}

async function planLaunch(line: string | string[], options: CommandOptions): Promise<Launch> {
  const { root, umask, timeout, bg } = options
  const identity = await findIdentity(options.runas, options.group)
  const shell = root === undefined ? shellOf(options) : options.shell || '/bin/sh'
  const env = await commandEnvironment(options, identity, shell)
  const argv = toArgv(line, options.python_shell ? shell : undefined)
  if (root !== undefined) {
    const inside: Argv = ['/bin/sh', '-c', 'cd -- "$0" && exec "$@"', options.cwd || '/', ...argv]
    return prepareLaunch({ argv: limited(inside), env }, { identity, umask, root })
  }
  const cwd = options.cwd || homeOrRoot(identity?.home ?? homedir())
  requireFolder(cwd)
  return prepareLaunch({ argv: limited(argv), env, cwd }, { identity, umask })

  /** Nobody stays to watch the clock for a command in the background. */
  function limited(words: Argv): Argv {
    return bg && timeout ? [which('timeout') ?? 'timeout', '-s', 'KILL', String(timeout), ...words] : words
  }
}

function toArgv(line: string | string[], shell: string | undefined): Argv {
  if (typeof line === 'string' && shell !== undefined) return [shell, '-c', line]
  const [program, ...args] = typeof line === 'string' ? splitWords(line) : line
  if (!program) throw new BrineError('invalid', 'the command is empty')
  return [program, ...args]
}

async function startInBackground({ argv: [program, ...args], env, cwd }: Launch): Promise<Finished> {
  const child = spawn(program, args, { env, cwd, detached: true, stdio: 'ignore' })
  await once(child, 'spawn')
  child.unref()
  return { result: { pid: child.pid ?? 0, retcode: null, stdout: '', stderr: '' }, timedOut: false }
}

async function runToEnd(
  line: string | string[],
  launch: Launch,
  options: CommandOptions,
  context: Context,
  traced: TracedCommand,
): Promise<Finished> {
  const { timeout, hide_output: hidden } = options
  const decoder = decoderFor(options.output_encoding)
  const { pid, status, timedOut, ...output } = await runPiped(launch, {
    mergeStderr: options.redirect_stderr,
    stdin: inputOf(options),
    timeoutMs: timeout ? timeout * 1000 : undefined,
    onOutput: liveOutput(options, context),
  })
  traceCommand(traced, { status, timedOut })
  if (timedOut) {
    const stdout = `${hidden ? 'The command' : str(line)} : Timed out after ${timeout} seconds`
    return { result: { pid, retcode: 1, stdout, stderr: '' }, timedOut }
  }
  const decode = (bytes: Buffer): string => (options.rstrip ? decoder.decode(bytes).trimEnd() : decoder.decode(bytes))
  const [stdout, stderr] = [decode(output.stdout), decode(output.stderr)]
  const accepted =
    options.success_retcodes?.includes(status) ||
    options.success_stdout?.some((text) => stdout.includes(text)) ||
    options.success_stderr?.some((text) => stderr.includes(text))
  const retcode = accepted ? 0 : status
  return { result: { pid, retcode, stdout: hidden ? '' : stdout, stderr: hidden ? '' : stderr }, timedOut }
}

function inputOf({ stdin, stdin_raw_newlines }: CommandOptions): string | Uint8Array | undefined {
  return typeof stdin === 'string' && !stdin_raw_newlines ? stdin.replaceAll('\\n', '\n') : stdin
}

function decoderFor(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding.replaceAll('_', '-').replace(/^latin-/i, 'latin'), { ignoreBOM: true })
  } catch {
    throw new BrineError('invalid', `'${encoding}' is not an encoding that Brine knows`)
  }
}

function liveOutput(options: CommandOptions, { environment: { agent } }: Context): ProgramOptions['onOutput'] {
  if (agent === undefined || !options.live || options.hide_output || options.output_loglevel === 'quiet')
    return undefined
  const decoders = { stdout: decoderFor(options.output_encoding), stderr: decoderFor(options.output_encoding) }
  return (chunk, stream) =>
    agent.report({ kind: 'output', stream, text: decoders[stream].decode(chunk, { stream: true }) })
}

async function commandEnvironment(
  args: CommandArgs,
  identity: Identity | undefined,
  shell: string,
): Promise<NodeJS.ProcessEnv> {
  const env: NodeJS.ProcessEnv = {
    ...(args.clean_env ? {} : process.env),
    ...(args.reset_system_locale ? C_LOCALE : {}),
    ...(identity && { ...(await loginVariables(identity, shell)), ...identityVariables(identity) }),
    ...Object.fromEntries(args.env ?? []),
  }
  if (args.prepend_path) env.PATH = [args.prepend_path, env.PATH].filter(Boolean).join(':')
  return env
}
