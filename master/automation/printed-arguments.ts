// `salt.function` and `salt.execute` read `name=value` in their `arg` as a keyword, and split an `arg` that is one text into
// words. In a file that prints an event's text, only what the file itself wrote may be read so. The guards are given values
// that still have placeholders for what was printed, and wrap each item that would become a keyword.

import { isKeyword } from '../../shared/cli/arguments.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Call } from '../../shared/protocol/job.ts'
import type { PrintedValues } from '../../shared/templates/render/printed-values.ts'

type Printed = Pick<PrintedValues, 'restore'>

const EXECUTE = 'salt.execute'
const EXECUTE_ARG_POSITION = 2
/** The one key of the dict that wraps an item. */
const POSITIONAL = '__positional__'

/** Gives a job's call its wrapped arguments as they were printed. */
export function unwrapPrinted(call: Call): Call {
  const unwrapped = (item: Value): Value =>
    item instanceof Dict && item.has(POSITIONAL) ? (item.get(POSITIONAL) ?? null) : item
  return { ...call, positional: call.positional.map(unwrapped) }
}

/** A call of a runner, in which printed text stays one positional argument of the job that it sends. */
export function guardRunnerCall(call: Call, printed: Printed): Call {
  if (call.fun !== EXECUTE) return call
  const positional = call.positional.map((each, at) => (at === EXECUTE_ARG_POSITION ? guardArg(each, printed) : each))
  return { ...call, positional, named: guardField(call.named, printed) }
}

/** The same for the states of an orchestration's file. It changes `rendered`. */
export function guardOrchestration(rendered: Value, printed: Printed): void {
  for (const [id, body] of rendered instanceof Dict ? rendered : []) {
    if (id === 'extend') guardOrchestration(body, printed)
    for (const [key, items] of body instanceof Dict ? body : []) {
      if (!Array.isArray(items)) continue
      const fun = key === 'salt' ? `salt.${items.find((item) => typeof item === 'string') ?? 'function'}` : key
      const fields = fieldsIn(items)
      if (fun === 'salt.function') for (const each of fields) guardField(each, printed)
      const name = fields.findLast((each) => each.has('name'))?.get('name') ?? id
      if (fun === 'salt.runner' && name === EXECUTE) for (const each of fields) guardRunnerFields(each, printed)
    }
  }
}

/** The dicts that hold a state's arguments, with those that `names` gives to one name. */
function fieldsIn(items: Value | undefined): Dict[] {
  const dictsIn = (list: Value | undefined): Dict[] =>
    Array.isArray(list) ? list.filter((each) => each instanceof Dict) : []
  const ofNames = (fields: Dict): Dict[] =>
    dictsIn(fields.get('names')).flatMap((name) => [...name.values()].flatMap(dictsIn))
  return dictsIn(items).flatMap((fields) => [fields, ...ofNames(fields)])
}

function guardRunnerFields(fields: Dict, printed: Printed): void {
  const [arg, kwarg] = [fields.get('arg'), fields.get('kwarg')]
  if (kwarg instanceof Dict) guardField(kwarg, printed)
  if (!Array.isArray(arg)) return
  fields.set('arg', [...guardRunnerCall({ fun: EXECUTE, positional: arg, named: new Dict() }, printed).positional])
}

function guardField(fields: Dict, printed: Printed): Dict {
  const arg = fields.get('arg')
  return arg === undefined ? fields : fields.set('arg', guardArg(arg, printed))
}

function guardArg(arg: Value, printed: Printed): Value {
  const items = typeof arg === 'string' ? arg.split(/\s+/).filter(Boolean) : arg
  if (!Array.isArray(items)) return arg
  return items.map((item) =>
    isPlainArgument(item) && !isPlainArgument(printed.restore(item)) ? new Dict([[POSITIONAL, item]]) : item,
  )
}

/** Whether this item of `arg` is taken for one positional argument, as it is. */
function isPlainArgument(item: Value): boolean {
  if (item instanceof Dict) return !item.has(POSITIONAL) && item.get('__kwarg__') !== true
  return typeof item !== 'string' || !isKeyword(item)
}
