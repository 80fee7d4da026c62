import type { Dict } from '../values/dict.ts'
import type { Value } from '../values/value.ts'
import type { ValueType } from './types.ts'

/**
 * One argument of a function or state, or one option of a daemon. Validation, `sys.doc` and the reference all come
 * from this. Positional arguments bind in the order of declaration.
 */
export type Param<T = unknown> = { readonly doc: string; readonly yields?: T } & (
  | { readonly kind: 'required' | 'optional'; readonly type: ValueType<unknown> }
  | { readonly kind: 'defaulted'; readonly type: ValueType<unknown>; readonly fallback: Value }
  | { readonly kind: 'present' | 'rest' | 'keywords' }
)

export type Params = Readonly<Record<string, Param>>

/** The bound arguments of a declaration. */
export type Args<P extends Params> = { readonly [Name in keyof P]: P[Name] extends Param<infer T> ? T : never }

export function required<T>(type: ValueType<T>, doc: string): Param<T> {
  return { kind: 'required', type, doc }
}

/** None counts as left out. */
export function optional<T>(type: ValueType<T>, doc: string): Param<T | undefined> {
  return { kind: 'optional', type, doc }
}

/** None counts as left out. `fallback` is written as a user would write it. */
export function defaulted<T>(type: ValueType<T>, fallback: Value, doc: string): Param<T> {
  return { kind: 'defaulted', type, fallback, doc }
}

/** Any value exactly as given, where None differs from leaving the argument out. */
export function ifGiven(doc: string): Param<Value | undefined> {
  return { kind: 'present', doc }
}

/** Python's `*args`. What is declared after it can be given by keyword only. */
export function rest(doc: string): Param<Value[]> {
  return { kind: 'rest', doc }
}

/** Python's `**kwargs`. */
export function keywords(doc: string): Param<Dict> {
  return { kind: 'keywords', doc }
}
