import { parseArguments, parseWord } from '../../../shared/cli/arguments.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { repr, str } from '../../../shared/data/values/repr.ts'
import { isFloat, isNumeric, sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { argumentList } from '../../core/shown-arguments.ts'
import type { RolloutPlan } from '../../core/store.ts'

/** The functions that take `test`, with its place among their positional arguments if it has one. */
const TEST_POSITIONS = new Map<string, number | undefined>([
  ['state.highstate', 0],
  ...['apply', 'sls', 'top', 'high'].map((name) => [`state.${name}`, 1] as const),
  ['state.sls_id', 2],
  ...['single', 'low', 'template', 'template_str'].map((name) => [`state.${name}`, undefined] as const),
])

const isTrue = (value: Value | undefined): boolean => flag.read(value ?? false) === true

export function isDryRun({ fun, positional, named }: Call): boolean {
  if (!TEST_POSITIONS.has(fun)) return fun === 'state.test'
  return isTrue(named.get('test')) || isTrue(positional[TEST_POSITIONS.get(fun) ?? -1])
}

/** The call that applies what a dry run tried. Any other call stays as it is. */
export function asRealRun(call: Call): Call {
  if (!isDryRun(call)) return call
  const named = call.named.copy()
  named.delete('test')
  const place = TEST_POSITIONS.get(call.fun)
  const positional = call.positional.map((value, index) => (index === place ? false : value))
  return { ...call, fun: call.fun === 'state.test' ? 'state.apply' : call.fun, positional, named }
}

/** Undefined for a function that has no dry run. */
export function asDryRun(call: Call): Call | undefined {
  if (isDryRun(call)) return call
  if (!TEST_POSITIONS.has(call.fun)) return undefined
  const place = TEST_POSITIONS.get(call.fun) ?? -1
  if (place in call.positional) return { ...call, positional: call.positional.with(place, true) }
  return { ...call, named: call.named.copy().set('test', true) }
}

/** Arguments in Salt's shape, as they would be typed: a word for each, which a command line reads as the same value. */
export function wordsOf(argumentList: readonly Value[]): string[] {
  return argumentList.flatMap((argument) => {
    if (!(argument instanceof Dict && argument.get('__kwarg__') === true))
      return wordOf(argument, (word) => parseArguments([word]).positional[0])
    return [...argument].flatMap(([name, value]) =>
      name === '__kwarg__'
        ? []
        : `${str(name)}=${wordOf(value, (word) => parseArguments([`name=${word}`]).named.get('name'))}`,
    )
  })
}

/** A rollout's health check, masked: its function, and then its arguments. */
export function wordsOfCheck(rollout: RolloutPlan | undefined, secretKeys: readonly string[]): string[] | undefined {
  if (rollout?.check === undefined) return undefined
  const { fun, args } = rollout.check
  return [fun, ...wordsOf(argumentList({ fun, args: Buffer.from(args, 'base64') }, secretKeys))]
}

function wordOf(value: Value, read: (word: string) => Value | undefined): string {
  if (value === null) return 'None'
  if (typeof value !== 'string') return flowOf(value)
  // A field of a web page turns a carriage return into a line feed.
  return !value.includes('\r') && read(value) === value ? value : quoted(value)
}

/** YAML on one line. */
function flowOf(value: Value): string {
  if (value === null) return 'null'
  if (isFloat(value))
    return repr(value)
      .replace(/inf|nan/, '.$&')
      .replace(/^(-?\d+)e/, '$1.0e')
  if (isNumeric(value)) return repr(value)
  if (value instanceof Dict) return `{${Array.from(value, (entry) => entry.map(flowOf).join(': ')).join(', ')}}`
  const items = sequenceItems(value)
  if (items !== undefined) return `[${items.map(flowOf).join(', ')}]`
  const text = str(value)
  return /^[\w/][\w./-]*$/.test(text) && /[a-z/]/i.test(text) && parseWord(text) === text ? text : quoted(text)
}

/** A word with a # in it would not be read as YAML. */
function quoted(text: string): string {
  return JSON.stringify(text).replaceAll('#', '\\u0023')
}
