import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import type { ContainerWriter } from '../container-writer.ts'
import { commandWords } from '../options/forms.ts'
import { CONTAINER, writing } from './define.ts'

const PARAMS = {
  name: CONTAINER,
  cmd: required(commandWords, "The command. No shell reads it, unless it is one: `sh -c '...'`."),
  ignore_retcode: defaulted(flag, false, 'A status other than zero does not fail the job.'),
  output_loglevel: optional(text, 'Has no effect: output is not logged.'),
}

function inContainer(
  name: string,
  gives: string,
  pick: (result: Awaited<ReturnType<ContainerWriter['exec']>>) => Plain,
) {
  const definition = writing(
    name,
    `Runs a command in a container, and gives ${gives}.`,
    PARAMS,
    async (args, engine, context) => {
      const result = await engine.containers.exec(args.name, args.cmd)
      if (result.retcode !== 0 && !args.ignore_retcode) context.fail(result.retcode)
      return pick(result)
    },
  )
  return {
    ...definition,
    maxPositional: 2,
    unsupported: ['stdin', 'exec_driver', 'python_shell', 'keep_env', 'use_vt'],
  }
}

export const run = inContainer('run', 'all its output', ({ both }) => both)
export const runAll = inContainer('run_all', 'its status and both outputs', ({ both: _, ...rest }) => rest)
export const runStdout = inContainer('run_stdout', 'its standard output', ({ stdout }) => stdout)
export const runStderr = inContainer('run_stderr', 'its standard error', ({ stderr }) => stderr)
export const retcode = inContainer('retcode', 'its status', (result) => result.retcode)
