import type { MaybePromise } from '../../base/async/maybe-promise.ts'
import { Dict } from '../values/dict.ts'
import { sequenceItems, Tuple, typeName, type Value } from '../values/value.ts'
import { invalid, wrongType } from './errors.ts'
import { indexOf, optionalInt, textOf } from './expect.ts'
import { Markup, markedLike } from './markup.ts'
import { Range } from './range.ts'
import { ScriptObject } from './script-object.ts'
import { characters } from './text.ts'

/** `container[key]`, or undefined where Python raises KeyError, IndexError or TypeError. */
export function itemOf(container: Value, key: Value): MaybePromise<Value | undefined> {
  if (container instanceof Dict) return Array.isArray(key) || key instanceof Dict ? undefined : container.get(key)
  if (container instanceof ScriptObject && !(container instanceof Markup)) return container.item?.(key)
  const index = indexOf(key)
  if (index === undefined) return undefined
  const text = textOf(container)
  if (text === undefined) return (container instanceof Uint8Array ? container : sequenceItems(container))?.at(index)
  const char = characters(text).at(index)
  return char && markedLike(container, char)
}

/** `sequence[start:stop:step]`, with None for a bound that is left out. */
export function sliceOf(sequence: Value, start: Value, stop: Value, step: Value): Value {
  const stride = optionalInt(step) ?? 1
  if (stride === 0) throw invalid('slice step cannot be zero')
  const boundsIn = (length: number): [number, number] => {
    const [low, high] = stride > 0 ? [0, length] : [-1, length - 1]
    const clamp = (bound: number | undefined): number | undefined =>
      bound === undefined ? undefined : Math.min(high, Math.max(low, bound < 0 ? bound + length : bound))
    return [
      clamp(optionalInt(start)) ?? (stride > 0 ? low : high),
      clamp(optionalInt(stop)) ?? (stride > 0 ? high : low),
    ]
  }
  const pick = <T>(items: ArrayLike<T>): T[] => {
    const [from, to] = boundsIn(items.length)
    const picked: T[] = []
    for (let index = from; stride > 0 ? index < to : index > to; index += stride) picked.push(items[index] as T)
    return picked
  }

  const text = textOf(sequence)
  if (text !== undefined) {
    const all = characters(text)
    const contiguous = stride === 1 && typeof all === 'string'
    return markedLike(sequence, contiguous ? all.slice(...boundsIn(all.length)) : pick(all).join(''))
  }
  if (Array.isArray(sequence)) return pick(sequence)
  if (sequence instanceof Tuple) return new Tuple(pick(sequence.items))
  if (sequence instanceof Uint8Array) return Uint8Array.from(pick(sequence))
  if (!(sequence instanceof Range))
    throw wrongType(`'${typeName(sequence)}' object is not subscriptable by a slice`, sequence)
  const [from, to] = boundsIn(sequence.length())
  return new Range(sequence.start + from * sequence.step, sequence.start + to * sequence.step, sequence.step * stride)
}
