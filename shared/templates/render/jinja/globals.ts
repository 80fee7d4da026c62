import { BrineError } from '../../../base/errors/brine-error.ts'
import { entriesOf } from '../../../data/python/iterate.ts'
import { Dict } from '../../../data/values/dict.ts'
import { str } from '../../../data/values/repr.ts'
import type { Value } from '../../../data/values/value.ts'
import type { Lookup } from '../../jinja/runtime/environment.ts'
import { NativeFunction, native } from '../../jinja/values/native.ts'
import type { RenderScope } from '../../scope.ts'
import { SaltObject } from './salt-object.ts'

const odict = native(['items?', '**fields'], (items = [], fields) => {
  const dict = new Dict(entriesOf(items)).update(fields)
  dict.ordered = true
  return dict
})

const raise = native(['msg'], (message) => {
  throw new BrineError('failed', str(message))
})

/** `ifelse(target, value, target, value, ..., fallback)`, where a target may also be a plain boolean. */
function ifelse(scope: RenderScope, args: Value[], options: Dict): Value | Promise<Value> {
  const fallback = args.at(-1)
  if (fallback === undefined || args.length % 2 === 0)
    throw new BrineError('invalid', 'ifelse takes pairs of a target and a value, then a fallback')
  const fallbackKey = 'the fallback of ifelse'
  const lookup = new Dict()
  for (let at = 0; at < args.length - 1; at += 2) {
    const [target = false, value = null] = args.slice(at, at + 2)
    if (target !== false) lookup.set(target === true ? '*' : target, value)
  }
  return scope.functions.call(
    'match.filter_by',
    [lookup.set(fallbackKey, fallback)],
    options.set('default', fallbackKey),
  )
}

/** The names that every template of a render can use. `variables` hide the others. */
export function templateGlobals(scope: RenderScope, variables: Dict, strict: boolean): Lookup<Value> {
  const data = Dict.of({ grains: scope.grains, pillar: scope.pillar, opts: scope.opts }).update(variables)
  const functions = new Map<string, Value>([
    ['salt', new SaltObject(scope.functions, strict)],
    ['odict', new NativeFunction('odict', odict)],
    ['raise', new NativeFunction('raise', raise)],
    [
      'ifelse',
      new NativeFunction(
        'ifelse',
        native(['*args', '**options'], (args, options) => ifelse(scope, args, options)),
      ),
    ],
    [
      'show_full_context',
      new NativeFunction(
        'show_full_context',
        native([], (context) => data.copy().update(context.variables())),
      ),
    ],
  ])
  return { get: (name) => (data.has(name) ? data.get(name) : functions.get(name)) }
}
