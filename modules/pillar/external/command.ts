import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { dict, readAs } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { loadYaml } from '../../../shared/data/yaml/load.ts'
import { traceCommand } from '../../../shared/system/log/trace.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import { splitWords } from '../../../shared/system/process/split-words.ts'
import type { SourceCall } from './source.ts'

/**
 * No quoting is right for every place that `%s` may stand in (bare, in quotes, in a line that `ssh` hands to a second
 * shell), so an id must be one that needs none.
 */
const PLAIN_ID = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:@+-]*$/u

const MAX_OUTPUT_BYTES = 64 * 2 ** 20

type Command = { readonly command: string }
type Caller = Pick<SourceCall, 'id' | 'timeoutMs'>

/** As in Salt, `cmd_yaml` goes through the shell and `cmd_json` does not. */
export async function yamlCommandSource({ command }: Command, { id, timeoutMs }: Caller): Promise<Value> {
  return loadYaml(await outputOf(['/bin/sh', '-c', withId(command, id)], timeoutMs), 'output')
}

export async function jsonCommandSource({ command }: Command, { id, timeoutMs }: Caller): Promise<Value> {
  return loadJson(await outputOf(splitWords(withId(command, id)), timeoutMs), 'output')
}

export async function puppetSource({ command }: Command, caller: Caller): Promise<Value> {
  return (await classify(command, caller)).get('parameters') ?? null
}

/** What an external node classifier, such as `foreman-node`, says of a minion. */
export async function classify(command: string, { id, timeoutMs }: Caller): Promise<Dict> {
  const node = loadYaml(await outputOf([...splitWords(command), plainId(id)], timeoutMs), 'output') ?? new Dict()
  return readAs(dict, node, 'its output')
}

function withId(command: string, id: string): string {
  return command.replaceAll('%s', () => plainId(id))
}

function plainId(id: string): string {
  if (PLAIN_ID.test(id)) return id
  throw new BrineError(
    'denied',
    "this minion's id cannot go in a command: it must start with a letter or digit, and hold only those and _.:@+-",
  )
}

async function outputOf([program = '', ...args]: readonly string[], timeoutMs: number): Promise<string> {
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
  return new TextDecoder('utf-8', { fatal: true }).decode(stdout)
}
