import type { MaybePromise } from '../../../base/async/maybe-promise.ts'
import { textOf } from '../../../data/python/expect.ts'
import { attributeOf } from '../../../data/python/methods/attributes.ts'
import { itemOf } from '../../../data/python/subscript.ts'
import { repr } from '../../../data/values/repr.ts'
import { typeName, type Value } from '../../../data/values/value.ts'
import type { CallContext } from './native.ts'

/** `object.name`: an attribute or method, or else an item. */
export function getAttribute(object: Value, name: string, context: CallContext): MaybePromise<Value> {
  let found = attributeOf(object, name)
  if (found instanceof Promise) found = found.then((value) => (value === undefined ? itemOf(object, name) : value))
  else if (found === undefined) found = itemOf(object, name)
  return orMissing(found, object, name, context)
}

/**
 * `object[key]`: an item, or else an attribute or method. A computed key may be a secret, so `keySource`, the way that
 * the template wrote it, stands for it in errors.
 */
export function getItem(object: Value, key: Value, context: CallContext, keySource?: string): MaybePromise<Value> {
  let found = itemOf(object, key)
  if (found instanceof Promise) found = found.then((value) => (value === undefined ? attributeAt(object, key) : value))
  else if (found === undefined) found = attributeAt(object, key)
  return orMissing(found, object, key, context, keySource)
}

function attributeAt(object: Value, key: Value): MaybePromise<Value | undefined> {
  const name = textOf(key)
  return name === undefined ? undefined : attributeOf(object, name)
}

export function orMissing(
  found: MaybePromise<Value | undefined>,
  object: Value,
  key: Value,
  context: CallContext,
  keySource?: string,
): MaybePromise<Value> {
  if (found instanceof Promise) return found.then((value) => orMissing(value, object, key, context, keySource))
  if (found !== undefined) return found
  const subject = object === null ? 'None' : `${typeName(object)} object`
  const shown = keySource === undefined ? repr(key) : `[${keySource}]`
  if (textOf(key) === undefined) return context.undefined(`${subject} has no element ${shown}`)
  return context.undefined(`'${subject}' has no attribute ${shown}`)
}
