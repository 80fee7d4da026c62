import { type CommandRunner, commands } from '../../../modules/commands/backend.ts'
import { COMMAND_PARAMS, commandLine, UNSUPPORTED_COMMAND_ARGUMENTS } from '../../../modules/commands/params.ts'
import type { CommandOptions, Finished } from '../../../modules/commands/run-command.ts'
import { hostFiles } from '../../../modules/files/backend.ts'
import { sourceName } from '../../../modules/files/sources/unverified.ts'
import { type Args, defaulted, keywords, optional, type Params, required } from '../../../shared/data/params/params.ts'
import { dict, either, flag, listOf, mapOf, refine, text } from '../../../shared/data/params/types.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { parseSaltUrl } from '../../../shared/system/files/salt-url.ts'
import { type Applied, blocked, type Change, change, converged, type Plan, refused } from '../../api/plan.ts'
import { defineRepeatingState, type PlannedState, type Probe } from '../../api/state.ts'
import { interpretStateful } from './stateful.ts'

const withTestName = refine(listOf(mapOf(text)), 'a list that holds `test_name`', ([first]) => ({
  testName: first?.get('test_name'),
}))

const SHARED_PARAMS = {
  ...COMMAND_PARAMS,
  stateful: defaulted(
    either(flag, withTestName),
    false,
    'The command itself says whether it changed anything: its output is a JSON object, or ends in a line such as ' +
      '`changed=yes comment="Rotated"`. A dry run runs the command given as `test_name` in its place.',
  ),
  ignore_timeout: defaulted(flag, false, 'Running out of time counts as success.'),
}

const RUN_PARAMS = {
  name: required(text, 'The command line, for a shell.'),
  ...SHARED_PARAMS,
  root: optional(text, 'A folder to make the root of the file system.'),
  redirect_stderr: defaulted(flag, false, 'Mixes standard error into standard output.'),
}

const SCRIPT_PARAMS = {
  name: required(text, 'The source, unless `source` is given. Any words after the first are arguments.'),
  source: optional(text, 'A `salt://`, `http://` or `https://` URL, or a local path.'),
  args: optional(commandLine, "The script's arguments, as one line or as a list."),
  defaults: optional(dict, 'Variables for the template.'),
  context: optional(dict, 'Variables for the template, which override `defaults`.'),
  ...SHARED_PARAMS,
  kwargs: keywords('More variables for the template.'),
}

type SharedArgs = Args<typeof SHARED_PARAMS> & { readonly name: string; readonly root?: string }

/** Runs the state's command, or the one that stands in for it during a dry run. */
type Execute = (runner: CommandRunner, name: string, options: CommandOptions) => Promise<Applied>

async function planCommand(args: SharedArgs, probe: Probe, quoted: string, execute: Execute): Promise<Plan> {
  const files = probe.read(hostFiles)
  if (args.cwd && !args.root && !args.template && !files.isDirectory(args.cwd))
    return blocked(`Desired working directory "${args.cwd}" is not available`)
  const missing = await files.missingOwner({ user: args.runas || undefined, group: args.group || undefined })
  if (missing !== undefined) return blocked(missing)

  const shell = args.shell || (args.root ? undefined : text.read(probe.grains.get('shell') ?? null))
  const options = { ...args, shell, python_shell: true, live: true, saltenv: args.saltenv ?? probe.origin.saltenv }
  const apply: Change['apply'] = (host) => execute(host.write(commands), args.name, options)
  const testName = typeof args.stateful === 'object' ? args.stateful.testName : undefined
  // A plan rarely asks whether this is a dry run, but `test_name` must not run in a real one.
  if (testName === undefined || !isTruthy(probe.opts.get('test')))
    return change({ comment: `Command ${quoted} would have been executed`, changes: { cmd: args.name }, apply })
  const { comment, changes, failed } = await execute(probe.read(commands), testName, options)
  if (failed) return refused(comment)
  return changes instanceof Dict ? change({ comment, changes, apply }) : converged(comment)
}

function report({ result, timedOut }: Finished, args: SharedArgs, quoted: string): Applied {
  const changes = timedOut && args.ignore_timeout ? { ...result, retcode: 0 } : result
  if (args.stateful && !timedOut) return interpretStateful(changes)
  return { comment: `Command ${quoted} run`, changes, failed: Boolean(changes.retcode) }
}

function planRun(args: Args<typeof RUN_PARAMS>, probe: Probe): Promise<Plan> {
  const quoted = `"${args.name}"`
  return planCommand(args, probe, quoted, async (runner, line, options) =>
    report(await runner.command(line, options), args, quoted),
  )
}

async function planScript(args: Args<typeof SCRIPT_PARAMS>, probe: Probe): Promise<Plan> {
  const quoted = `'${args.name}'`
  const variables = args.kwargs
    .copy()
    .update(args.defaults ?? [])
    .update(args.context ?? [])
  const scriptOf = (name: string) => {
    const [first = '', rest] = name.trim().split(/\s+(.*)/s)
    return { source: args.source ?? first, args: args.args ?? rest, variables }
  }
  const { source } = scriptOf(args.name)
  const saltenv = args.saltenv ?? probe.origin.saltenv
  const url = parseSaltUrl(source, saltenv)
  const missing = `Unable to cache script ${url ? source : sourceName(source, saltenv).path} from saltenv '${saltenv}'`
  if (url !== undefined && (await probe.files.stat(url.path, url.saltenv)) === undefined) return refused(missing)
  return planCommand(args, probe, quoted, async (runner, name, options) => {
    const finished = await runner.script(scriptOf(name), options)
    return finished ? report(finished, args, quoted) : { comment: missing, changes: {}, failed: true }
  })
}

/** The same state, but one that acts only when something that it watches has changed. */
function waiting<P extends Params>(name: `cmd.${string}`, state: PlannedState<P>): PlannedState<P> {
  const summary = `Like \`${state.name}\`, but only when a watched state has changed.`
  return { ...state, name, summary, examples: [], plan: () => converged(''), react: state.plan }
}

export const run = defineRepeatingState({
  name: 'cmd.run',
  summary: 'Runs a command through a shell. Guard it with `creates`, `unless`, `onlyif` or `onchanges`.',
  examples: ['make install:\n  cmd.run:\n    - cwd: /usr/src/app\n    - creates: /usr/local/bin/app'],
  params: RUN_PARAMS,
  unsupported: UNSUPPORTED_COMMAND_ARGUMENTS,
  plan: planRun,
})

export const script = defineRepeatingState({
  name: 'cmd.script',
  summary: 'Fetches a script and runs it.',
  examples: ['migrate:\n  cmd.script:\n    - source: salt://app/migrate.sh\n    - args: --all\n    - runas: app'],
  params: SCRIPT_PARAMS,
  unsupported: UNSUPPORTED_COMMAND_ARGUMENTS,
  plan: planScript,
})

export const wait = waiting('cmd.wait', run)
export const watch = waiting('cmd.watch', run)
export const waitScript = waiting('cmd.wait_script', script)
