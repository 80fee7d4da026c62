import { andThen, type MaybePromise } from '../../async/maybe-promise.ts'
import { attributeOf } from '../../python/attributes.ts'
import { textOf } from '../../python/expect.ts'
import { itemOf } from '../../python/subscript.ts'
import { repr } from '../../values/repr.ts'
import { typeName, type Value } from '../../values/value.ts'
import type { CallContext } from '../native.ts'

/** `object.name`: an attribute or method, or else an item. */
export function getAttribute(object: Value, name: string, context: CallContext): MaybePromise<Value> {
  return andThen(attributeOf(object, name), (attribute) => {
    if (attribute !== undefined) return attribute
    return andThen(itemOf(object, name), (item) => (item === undefined ? missing(object, name, context) : item))
  })
}

/**
 * `object[key]`: an item, or else an attribute or method. A computed key may be a secret, so `keySource`, the way that
 * the template wrote it, stands for it in errors.
 */
export function getItem(object: Value, key: Value, context: CallContext, keySource?: string): MaybePromise<Value> {
  return andThen(itemOf(object, key), (item) => {
    if (item !== undefined) return item
    const name = textOf(key)
    return andThen(name === undefined ? undefined : attributeOf(object, name), (attribute) =>
      attribute === undefined ? missing(object, key, context, keySource) : attribute,
    )
  })
}

export function missing(object: Value, key: Value, context: CallContext, keySource?: string): Value {
  const subject = object === null ? 'None' : `${typeName(object)} object`
  const shown = keySource === undefined ? repr(key) : `[${keySource}]`
  if (textOf(key) === undefined) return context.undefined(`${subject} has no element ${shown}`)
  return context.undefined(`'${subject}' has no attribute ${shown}`)
}
