import { Macro } from '../runtime/macro.ts'
import type { Body, Parameter } from '../syntax/nodes.ts'
import { compileAssignment } from './assignment.ts'
import { CodeBuilder, FRAME_START, Label } from './code-builder.ts'
import { compileExpression } from './expressions.ts'
import { compileBody } from './statements.ts'

const SPECIAL_NAMES = ['varargs', 'kwargs', 'caller']

interface MacroNode {
  readonly at: number
  readonly parameters: readonly Parameter[]
  readonly body: Body
}

/** Emits the step that pushes the macro. */
export function compileMacro(outer: CodeBuilder, name: string | null, node: MacroNode): void {
  const code = new CodeBuilder(outer.compilation)
  const parameters = node.parameters.map((parameter) => parameter.name)
  const { names } = code.compilation
  const read = names.inScope(() => {
    for (const parameter of parameters) names.assign(parameter)
    for (const [index, parameter] of node.parameters.entries()) compileFallback(code, parameter, index)
    compileBody(code, node.body, FRAME_START)
  })
  const specials = new Set(SPECIAL_NAMES.filter((special) => read.has(special) && !parameters.includes(special)))
  const definition = { name, parameters, specials, code }
  outer.emit(node.at, (frame) => new Macro(definition, frame))
}

/** A default is computed at each call that needs it, and may use the parameters before it. */
function compileFallback(code: CodeBuilder, { name, fallback }: Parameter, index: number): void {
  if (fallback === undefined) return
  const given = new Label()
  code.emit(fallback.at, (frame) => {
    if (frame.stack[index] === true) frame.nextStep = given.step
  })
  compileExpression(code, fallback)
  compileAssignment(code, { kind: 'name', at: fallback.at, name })
  code.place(given)
}
