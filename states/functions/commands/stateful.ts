import type { CommandResult } from '../../../modules/commands/run-command.ts'
import { unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { splitWords } from '../../../shared/system/process/split-words.ts'
import type { Applied } from '../../api/plan.ts'

const UNREADABLE = 'Failed parsing script output! Stdout must be JSON or a line of name=value pairs.'

/** A stateful command says whether it changed anything: in a JSON object, or in `name=value` pairs on its last line. */
export function interpretStateful(result: CommandResult): Applied {
  const failed = Boolean(result.retcode)
  if (result.stdout === '') return { comment: result.stderr, changes: {}, failed }
  const json = unlessRefused(() => loadJson(result.stdout))
  if (json !== undefined && !(json instanceof Dict))
    return { comment: 'script JSON output must be a JSON object (e.g., {})!', changes: {}, failed: true }
  const lines = result.stdout.split('\n')
  const report = json ?? unlessRefused(() => parsePairs(lines.at(-1) ?? ''))
  const changed = report && readChanged(report.get('changed') ?? false)
  if (report === undefined || changed === undefined) return { comment: UNREADABLE, changes: result, failed: true }
  const comment = str(report.get('comment') ?? '')
  if (!changed) return { comment, changes: {}, failed }
  report.delete('comment')
  for (const [key, value] of Object.entries(result)) if (!report.has(key)) report.set(key, value)
  return { comment, changes: report.set('stdout', json ? '' : lines.slice(0, -1).join('\n')), failed }
}

function readChanged(value: Value): boolean | undefined {
  return flag.read(value === '0' || value === '1' ? Number(value) : value)
}

function parsePairs(line: string): Dict | undefined {
  const pairs = splitWords(line).map((word) => word.split(/=(.*)/s))
  return pairs.every((pair) => pair.length > 1)
    ? new Dict(pairs.map(([name = '', value = '']) => [name, value]))
    : undefined
}
