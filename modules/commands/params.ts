import { type Args, defaulted, optional } from '../../shared/data/params/params.ts'
import { either, flag, integer, listOf, refine, text, type ValueType } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems } from '../../shared/data/values/value.ts'
import { commaSeparated, seconds, textOrBytes, textOrOff } from '../api/argument-types.ts'
import { fileMode } from '../files/host/permissions.ts'

const variables: ValueType<Map<string, string>> = {
  label: 'a dict, or a list of dicts',
  read(value) {
    const dicts = value === '' ? [] : asItems(value)
    if (!dicts.every((each) => each instanceof Dict)) return undefined
    return new Map(
      dicts.flatMap((each) => [...each]).map(([name, item]) => [str(name), item === null ? '' : str(item)]),
    )
  },
}

const statuses = refine(commaSeparated, 'a list of whole numbers', (items) => listOf(integer).read(items))

export const commandLine = either(text, listOf(text))

/** What the `cmd` functions and states share, in the order in which Salt takes them by position. */
export const COMMAND_PARAMS = {
  cwd: optional(textOrOff, 'The folder to run in. By default, the home of the user that the command runs as.'),
  stdin: optional(textOrBytes, 'Standard input. The two characters `\\n` become a line break.'),
  runas: optional(textOrOff, "The user to run as, with that user's groups and login environment."),
  group: optional(textOrOff, 'The group to run as.'),
  shell: optional(textOrOff, "The shell to use. By default, the minion's `SHELL`, or /bin/sh."),
  python_shell: optional(
    flag,
    'Whether a shell interprets the command. By default it does in a job or a state, and not in a template.',
  ),
  env: optional(variables, 'Environment variables to add.'),
  clean_env: defaulted(flag, false, "Leaves out the minion's own environment variables."),
  template: optional(textOrOff, 'The engine, such as `jinja`, that renders the command and `cwd`, or the script.'),
  rstrip: defaulted(flag, true, 'Removes white space from the end of the output.'),
  umask: optional(fileMode, 'The umask to run with.'),
  output_encoding: defaulted(text, 'utf-8', 'The encoding of the output.'),
  output_loglevel: defaulted(
    text,
    'debug',
    '`quiet` stops live output, and keeps the command out of the debug log. Output is never logged.',
  ),
  hide_output: defaulted(flag, false, 'Leaves the output out of the result.'),
  timeout: optional(seconds, 'After this long, the command and all that it started are killed.'),
  reset_system_locale: defaulted(flag, true, 'Runs in the C locale.'),
  ignore_retcode: defaulted(flag, false, 'A status other than 0 does not fail the job.'),
  saltenv: optional(text, 'The environment for scripts and template imports.'),
  use_vt: defaulted(flag, false, 'Has no effect: output is always streamed.'),
  bg: defaulted(flag, false, 'Starts the command and does not wait for it.'),
  password: optional(text, 'Has no effect on Linux.'),
  prepend_path: optional(textOrOff, 'Folders to put at the front of `PATH`.'),
  success_retcodes: optional(statuses, 'More exit statuses that count as 0.'),
  success_stdout: optional(commaSeparated, 'The status counts as 0 if standard output holds any of these.'),
  success_stderr: optional(commaSeparated, 'The status counts as 0 if standard error holds any of these.'),
  stdin_raw_newlines: defaulted(flag, false, 'Leaves `\\n` in `stdin` as it is.'),
}

export type CommandArgs = Args<typeof COMMAND_PARAMS>

export const UNSUPPORTED_COMMAND_ARGUMENTS = ['log_callback', 'encoded_cmd', 'pillarenv', 'pillar_override']
