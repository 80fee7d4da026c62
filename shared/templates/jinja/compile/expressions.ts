import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { invalid, wrongType } from '../../../data/python/errors.ts'
import { expectText } from '../../../data/python/expect.ts'
import { listOf } from '../../../data/python/iterate.ts'
import { escapeHtml, Markup } from '../../../data/python/markup.ts'
import { binary, comparison, unary } from '../../../data/python/methods/operators.ts'
import { boundedStr, checkSize } from '../../../data/python/size-limits.ts'
import { sliceOf } from '../../../data/python/subscript.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import { Dict } from '../../../data/values/dict.ts'
import { Tuple, typeName, type Value } from '../../../data/values/value.ts'
import type { Frame } from '../runtime/frame.ts'
import { TemplateReference } from '../runtime/template-run.ts'
import type { Application, Arguments, Expression, ExpressionOf } from '../syntax/nodes.ts'
import { getAttribute, getItem } from '../values/look-up.ts'
import { callValue, type NativeKind } from '../values/native.ts'
import { Undefined } from '../values/undefined.ts'
import { type CodeBuilder, Label } from './code-builder.ts'

type Compilers = { readonly [Kind in Expression['kind']]: (code: CodeBuilder, node: ExpressionOf<Kind>) => void }

/** Emits steps that leave the expression's value on the stack. */
export function compileExpression<Kind extends Expression['kind']>(code: CodeBuilder, node: ExpressionOf<Kind>): void {
  code.compilation.descend(node.at)
  COMPILERS[node.kind as Kind](code, node)
  code.compilation.ascend()
}

const COMPILERS: Compilers = {
  literal: (code, { at, value }) => code.emit(at, () => value),
  name(code, { at, name }) {
    const use = code.compilation.names.read(name)
    code.emit(at, (frame) => {
      const value = frame.scope.get(name, use.isLocal ? frame.run.scope : undefined)
      if (value !== undefined) return value
      return name === 'self' ? new TemplateReference(frame.run) : frame.undefined(`'${name}' is undefined`)
    })
  },
  list: (code, { at, items }) => combine(code, at, items, (values) => values),
  tuple: (code, { at, items }) => combine(code, at, items, (values) => new Tuple(values)),
  dict: (code, { at, entries }) => combine(code, at, entries.flat(), dictOfAlternating),
  concat: (code, { at, items }) => combine(code, at, items, concatenate),
  slice: (code, { at, object, bounds }) =>
    combine(code, at, [object, ...bounds], ([sequence = null, start = null, stop = null, step = null]) =>
      sliceOf(sequence, start, stop, step),
    ),
  attribute(code, { at, object, name }) {
    compileExpression(code, object)
    code.emit(at, (frame) => getAttribute(frame.pop(), name, frame))
  },
  item(code, { at, object, key, keySource }) {
    const shownKey = key.kind === 'literal' ? undefined : keySource
    combineTwo(code, at, object, key, (container, value, frame) => getItem(container, value, frame, shownKey))
  },
  call: (code, { at, callee, args }) => compileCall(code, at, callee, args),
  filter(code, node) {
    compileExpression(code, node.operand)
    compileApplication(code, 'filter', node)
  },
  test(code, node) {
    compileExpression(code, node.operand)
    compileApplication(code, 'test', node)
  },
  not(code, { operand }) {
    compileExpression(code, operand)
    code.emit(operand.at, (frame) => !isTruthy(frame.pop()))
  },
  unary(code, { at, operator, operand }) {
    compileExpression(code, operand)
    code.emit(at, (frame) => unary(operator, frame.pop()))
  },
  binary: (code, { at, operator, left, right }) => combineTwo(code, at, left, right, (a, b) => binary(operator, a, b)),
  and: compileShortCircuit,
  or: compileShortCircuit,
  compare: compileComparisons,
  conditional(code, { at, condition, consequent, alternative }) {
    const otherwise = new Label()
    const end = new Label()
    compileExpression(code, condition)
    code.jumpIf(false, condition.at, otherwise)
    compileExpression(code, consequent)
    code.jump(at, end)
    code.place(otherwise)
    if (alternative !== undefined) compileExpression(code, alternative)
    else code.emit(at, () => new Undefined('an inline if-expression was false and has no else section', false))
    code.place(end)
  },
}

function combine(
  code: CodeBuilder,
  at: number,
  operands: readonly Expression[],
  make: (values: Value[], frame: Frame) => Value,
): void {
  for (const operand of operands) compileExpression(code, operand)
  const count = operands.length
  code.emit(at, (frame) => make(frame.popMany(count), frame))
}

function combineTwo(
  code: CodeBuilder,
  at: number,
  left: Expression,
  right: Expression,
  make: (a: Value, b: Value, frame: Frame) => MaybePromise<Value>,
): void {
  compileExpression(code, left)
  compileExpression(code, right)
  code.emit(at, (frame) => {
    const second = frame.pop()
    return make(frame.pop(), second, frame)
  })
}

function dictOfAlternating(values: readonly Value[]): Dict {
  const dict = new Dict()
  for (let index = 0; index < values.length; index += 2) dict.set(values[index] ?? null, values[index + 1] ?? null)
  return dict
}

function concatenate(values: readonly Value[], frame: Frame): Value {
  const escapes = frame.autoescape && values.some((value) => value instanceof Markup)
  let text = ''
  for (const value of values) text = checkSize(text + (escapes ? escapeHtml(value).text : boundedStr(value)))
  return escapes ? new Markup(text) : text
}

function compileShortCircuit(code: CodeBuilder, { kind, left, right }: ExpressionOf<'and' | 'or'>): void {
  const end = new Label()
  const decidingTruth = kind === 'or'
  compileExpression(code, left)
  code.emit(left.at, (frame) => {
    const value = frame.pop()
    if (isTruthy(value) !== decidingTruth) return undefined
    frame.nextStep = end.step
    return value
  })
  compileExpression(code, right)
  code.place(end)
}

/** In `a < b < c`, `b` is computed once, and `c` only if `a < b`. */
function compileComparisons(code: CodeBuilder, { first, rest }: ExpressionOf<'compare'>): void {
  const end = new Label()
  compileExpression(code, first)
  for (const [index, { at, operator, operand }] of rest.entries()) {
    const isLast = index === rest.length - 1
    compileExpression(code, operand)
    code.emit(at, (frame) => {
      const right = frame.pop()
      const outcome = comparison(operator, frame.pop(), right)
      if (isLast) return outcome
      return andThen(outcome, (holds) => {
        if (!holds) frame.nextStep = end.step
        return holds && right
      })
    })
  }
  code.place(end)
}

/** Applies a filter or test to the value on the stack. */
export function compileApplication(code: CodeBuilder, kind: NativeKind, { at, name, args }: Application): void {
  compileArguments(code, at, args, 1, (frame, positional, named) => frame[kind](name, positional, named))
}

/** `emitCaller` pushes the body of a `call` block, which the callee gets as the keyword `caller`. */
export function compileCall(
  code: CodeBuilder,
  at: number,
  callee: Expression,
  args: Arguments,
  emitCaller?: () => void,
): void {
  emitCaller?.()
  compileExpression(code, callee)
  compileArguments(code, at, args, 0, (frame, positional, named) => {
    const target = frame.pop()
    return callValue(target, positional, emitCaller ? (named ?? new Dict()).set('caller', frame.pop()) : named, frame)
  })
}

/** Emits the arguments, and the step that hands them to `invoke`. The first `pushed` are on the stack already. */
function compileArguments(
  code: CodeBuilder,
  at: number,
  { positional, named, rest, keywords }: Arguments,
  pushed: number,
  invoke: (frame: Frame, positional: Value[], named: Dict | undefined) => MaybePromise<Value>,
): void {
  for (const argument of positional) compileExpression(code, argument)
  if (rest !== undefined) compileExpression(code, rest)
  for (const [, argument] of named) compileExpression(code, argument)
  if (keywords !== undefined) compileExpression(code, keywords)
  const names = named.map(([name]) => name)
  const count = pushed + positional.length
  const [hasRest, hasKeywords] = [rest !== undefined, keywords !== undefined]
  code.emit(at, (frame) => {
    const byName = hasKeywords || names.length > 0 ? popKeywords(frame, names, hasKeywords) : undefined
    const spread = hasRest ? listOf(frame.pop()) : undefined
    const values = frame.popMany(count)
    return andThen(invoke(frame, spread ? values.concat(spread) : values, byName), checkSize)
  })
}

function popKeywords(frame: Frame, names: readonly string[], hasMapping: boolean): Dict {
  const mapping = hasMapping ? frame.pop() : undefined
  const values = frame.popMany(names.length)
  const keywords = new Dict(names.map((name, index) => [name, values[index] ?? null]))
  if (mapping === undefined) return keywords
  if (!(mapping instanceof Dict))
    throw wrongType(`argument after ** must be a mapping, not ${typeName(mapping)}`, mapping)
  for (const [key, value] of mapping) {
    const name = expectText(key, 'keywords')
    if (keywords.has(name)) throw invalid(`got multiple values for keyword argument '${name}'`)
    keywords.set(name, value)
  }
  return keywords
}
