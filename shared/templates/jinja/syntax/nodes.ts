import type { BinaryOperator } from '../../../data/python/arithmetic.ts'
import type { ComparisonOperator } from '../../../data/python/methods/operators.ts'
import type { Value } from '../../../data/values/value.ts'

/** `at` is the offset in the source that an error about the node points to. */
type Node<Kind, Fields = unknown> = { readonly kind: Kind; readonly at: number } & Readonly<Fields>

export interface Arguments {
  readonly positional: readonly Expression[]
  readonly named: readonly (readonly [string, Expression])[]
  /** `*rest` and `**keywords`. */
  readonly rest?: Expression
  readonly keywords?: Expression
}

/** A filter or test, without the value that it is applied to. */
export interface Application {
  readonly at: number
  readonly name: string
  readonly args: Arguments
}

export interface Comparison {
  readonly at: number
  readonly operator: ComparisonOperator
  readonly operand: Expression
}

export type Expression =
  | Node<'literal', { value: Value }>
  | Node<'name', { name: string }>
  | Node<'list' | 'tuple' | 'concat', { items: readonly Expression[] }>
  | Node<'dict', { entries: readonly (readonly [Expression, Expression])[] }>
  | Node<'attribute', { object: Expression; name: string }>
  | Node<'item', { object: Expression; key: Expression; keySource: string }>
  | Node<'slice', { object: Expression; bounds: readonly Expression[] }>
  | Node<'call', { callee: Expression; args: Arguments }>
  | Node<'filter' | 'test', { operand: Expression; name: string; args: Arguments }>
  | Node<'not', { operand: Expression }>
  | Node<'unary', { operator: '+' | '-'; operand: Expression }>
  | Node<'binary', { operator: BinaryOperator; left: Expression; right: Expression }>
  | Node<'and' | 'or', { left: Expression; right: Expression }>
  | Node<'compare', { first: Expression; rest: readonly Comparison[] }>
  | Node<'conditional', { condition: Expression; consequent: Expression; alternative: Expression | undefined }>

export type Target =
  | Node<'name', { name: string }>
  | Node<'field', { namespace: string; name: string }>
  | Node<'tuple', { items: readonly Target[] }>

export interface Parameter {
  readonly name: string
  readonly fallback: Expression | undefined
}

export type Body = readonly Statement[]

interface Loop {
  readonly target: Target
  readonly iterable: Expression
  readonly condition: Expression | undefined
  readonly recursive: boolean
  readonly body: Body
  readonly otherwise: Body
}

export type Statement =
  | Node<'data', { text: string }>
  | Node<'print', { value: Expression }>
  | Node<'do', { value: Expression }>
  | Node<'if', { branches: readonly { condition: Expression; body: Body }[]; otherwise: Body }>
  | Node<'for', Loop>
  | Node<'break' | 'continue'>
  | Node<'set', { target: Target; value: Expression }>
  | Node<'setBlock', { target: Target; filters: readonly Application[]; body: Body }>
  | Node<'filterBlock', { filters: readonly Application[]; body: Body }>
  | Node<'with', { bindings: readonly (readonly [Target, Expression])[]; body: Body }>
  | Node<'autoescape', { enabled: Expression; body: Body }>
  | Node<'macro', { name: string; parameters: readonly Parameter[]; body: Body }>
  | Node<'callBlock', { callee: Expression; args: Arguments; parameters: readonly Parameter[]; body: Body }>
  | Node<'block', { name: string; scoped: boolean; required: boolean; body: Body }>
  | Node<'extends', { template: Expression }>
  | Node<'include', { template: Expression; ignoreMissing: boolean; withContext: boolean }>
  | Node<'import', { template: Expression; name: string; withContext: boolean }>
  | Node<'fromImport', { template: Expression; names: readonly (readonly [string, string])[]; withContext: boolean }>
  | Node<'loadData', { filter: string; target: Target; body: Body }>
  | Node<'importData', { filter: string; template: Expression; name: string; withContext: boolean }>
  | Node<'group', { body: Body }>

export type ExpressionOf<Kind> = Expression & { readonly kind: Kind }
export type StatementOf<Kind> = Statement & { readonly kind: Kind }
