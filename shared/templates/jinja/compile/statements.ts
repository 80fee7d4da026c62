import { escapeHtml, Markup } from '../../../data/python/markup.ts'
import { boundedStr, checkPrintedSize, isContainer } from '../../../data/python/size-limits.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import type { Value } from '../../../data/values/value.ts'
import type { Frame } from '../runtime/frame.ts'
import type { Program } from '../runtime/session.ts'
import type { Application, Body, Expression, Statement, StatementOf } from '../syntax/nodes.ts'
import type { SourceText } from '../syntax/source-text.ts'
import { compileAssignment } from './assignment.ts'
import { CodeBuilder, Compilation, Label, type Place, TEMPLATE_START } from './code-builder.ts'
import { compileApplication, compileCall, compileExpression } from './expressions.ts'
import { compileFor, compileLoopControl } from './loops.ts'
import { compileMacro } from './macros.ts'
import { compileCaptured, compileScoped } from './scopes.ts'
import {
  compileBlock,
  compileExtends,
  compileFromImport,
  compileImport,
  compileImportData,
  compileInclude,
  compileLoadData,
} from './templates.ts'

export function compileProgram(source: SourceText, body: Body): Program {
  const main = new CodeBuilder(new Compilation(source))
  compileBody(main, body, TEMPLATE_START)
  main.compilation.names.resolve()
  return { text: source.text, main, blocks: main.compilation.blocks }
}

export function compileBody(code: CodeBuilder, body: Body, place: Place): void {
  for (const statement of body) {
    const { at, kind } = statement
    const isOutput = kind === 'data' || kind === 'print' || kind === 'block'
    if (isOutput && place.writesPage && code.compilation.mayExtend) {
      const skipped = new Label()
      code.emit(at, (frame) => frame.run.isExtended)
      code.jumpIf(true, at, skipped)
      compileStatement(code, statement, place)
      code.place(skipped)
    } else compileStatement(code, statement, place)
  }
}

type Compilers = {
  readonly [Kind in Statement['kind']]: (code: CodeBuilder, node: StatementOf<Kind>, place: Place) => void
}

function compileStatement<Kind extends Statement['kind']>(code: CodeBuilder, node: StatementOf<Kind>, place: Place) {
  COMPILERS[node.kind as Kind](code, node, place)
}

const COMPILERS: Compilers = {
  data: (code, { at, text }) => code.emit(at, (frame) => frame.output.write(text, frame.template.source, at, 'copied')),
  print(code, { value }) {
    const { at } = value
    compileExpression(code, value)
    if (isConstant(value))
      code.emit(at, (frame) => frame.output.write(printed(frame, frame.pop()), frame.template.source, at, 'constant'))
    else code.emit(at, (frame) => write(frame, printed(frame, frame.pop()), at))
  },
  do(code, { at, value }) {
    compileExpression(code, value)
    code.emit(at, (frame) => void frame.pop())
  },
  if: (code, node, place) => code.compilation.names.inBranch(() => compileIf(code, node, place)),
  for: compileFor,
  break: compileLoopControl,
  continue: compileLoopControl,
  set(code, { target, value }) {
    compileExpression(code, value)
    compileAssignment(code, target)
  },
  setBlock(code, node, place) {
    compileFiltered(code, node, place)
    code.emit(node.at, (frame) => (frame.autoescape ? new Markup(boundedStr(frame.pop())) : undefined))
    compileAssignment(code, node.target)
  },
  filterBlock(code, node, place) {
    compileFiltered(code, node, place)
    emitWrite(code, node.at)
  },
  with(code, { at, bindings, body }, place) {
    for (const [, value] of bindings) compileExpression(code, value)
    const count = bindings.length
    code.emit(at, (frame) => void frame.stack.push(...frame.popMany(count).reverse()))
    compileScoped(code, at, body, place, () => {
      for (const [target] of bindings) compileAssignment(code, target)
    })
  },
  autoescape(code, { at, enabled, body }, place) {
    compileExpression(code, enabled)
    compileScoped(code, at, body, place, () =>
      code.emit(enabled.at, (frame) => {
        frame.autoescape = isTruthy(frame.pop())
      }),
    )
  },
  macro(code, node) {
    compileMacro(code, node.name, node)
    compileAssignment(code, { kind: 'name', at: node.at, name: node.name })
  },
  callBlock(code, node) {
    compileCall(code, node.at, node.callee, node.args, () => compileMacro(code, null, node))
    emitWrite(code, node.at)
  },
  block: compileBlock,
  extends: compileExtends,
  include: compileInclude,
  import: compileImport,
  fromImport: compileFromImport,
  loadData: compileLoadData,
  importData: compileImportData,
  group: (code, { body }, place) => compileBody(code, body, place),
}

function compileIf(code: CodeBuilder, { at, branches, otherwise }: StatementOf<'if'>, place: Place): void {
  const end = new Label()
  for (const { condition, body } of branches) {
    const next = new Label()
    compileExpression(code, condition)
    code.jumpIf(false, condition.at, next)
    compileBody(code, body, place)
    code.jump(at, end)
    code.place(next)
  }
  compileBody(code, otherwise, place)
  code.place(end)
}

function compileFiltered(
  code: CodeBuilder,
  node: { at: number; body: Body; filters: readonly Application[] },
  place: Place,
): void {
  compileCaptured(code, node, place, (output, frame) => output.toValue(frame.autoescape))
  for (const filter of node.filters) compileApplication(code, 'filter', filter)
}

/** Writes the value on the stack as it is. It is rendered text, so it is never escaped. */
export function emitWrite(code: CodeBuilder, at: number): void {
  code.emit(at, (frame) => write(frame, boundedStr(frame.pop()), at))
}

function write({ output, template, session }: Frame, text: string, at: number): void {
  const captured = session.lastCaptured
  // A call that gives part of a line is best blamed on the line that it completes.
  const isCapturedLines = captured?.text === text && text.includes('\n')
  output.write(text, template.source, at, isCapturedLines ? captured : 'computed')
}

/** Whether it can only be one of some literals, as `'a' if x else 'b'`. */
function isConstant(node: Expression | undefined): boolean {
  if (node?.kind === 'conditional') return isConstant(node.consequent) && isConstant(node.alternative)
  return node === undefined || node.kind === 'literal'
}

function printed({ autoescape, session: { environment } }: Frame, value: Value): string {
  if (autoescape) return escapeHtml(value).text
  if (typeof value === 'string') return value
  if (!isContainer(value) || environment.print === undefined) return boundedStr(value)
  checkPrintedSize(value)
  return environment.print(value)
}
