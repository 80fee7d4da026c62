import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { loadYaml } from '../../../shared/data/yaml/load.ts'
import { traceCommand } from '../../../shared/system/log/trace.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import { splitWords } from '../../../shared/system/process/split-words.ts'

/**
 * No quoting is right for every place that `%s` may stand in (bare, in quotes, in a line that `ssh` hands to a second
 * shell), so an id must be one that needs none.
 */
const PLAIN_ID = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:@+-]*$/u

const MAX_OUTPUT_BYTES = 64 * 2 ** 20

/** As in Salt, `cmd_yaml` goes through the shell and `cmd_json` does not. */
export async function runCommandSource(name: string, command: string, id: string, timeoutMs: number): Promise<Value> {
  if (command.includes('%s') && !PLAIN_ID.test(id)) {
    throw new BrineError(
      'denied',
      "this minion's id cannot go in a command: it must start with a letter or digit, and hold only those and _.:@+-",
    )
  }
  const line = command.replaceAll('%s', id)
  const [program = '', ...args] = name === 'cmd_yaml' ? ['/bin/sh', '-c', line] : splitWords(line)
  const startedAt = performance.now()
  const { status, stdout, timedOut } = await runProgram([program, ...args], {
    timeoutMs,
    maxOutputBytes: MAX_OUTPUT_BYTES,
  })
  traceCommand({ program, startedAt }, { status, timedOut })
  if (timedOut) throw new BrineError('limit', `took longer than ${timeoutMs / 1000} s (pillar_render_timeout)`)
  if (status !== 0) {
    const ending = status < 0 ? `was ended by signal ${-status}` : `exited with status ${status}`
    throw new BrineError('failed', `the command ${ending}`)
  }
  return (name === 'cmd_yaml' ? loadYaml : loadJson)(new TextDecoder('utf-8', { fatal: true }).decode(stdout), 'output')
}
