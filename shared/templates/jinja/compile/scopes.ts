import type { MaybePromise } from '../../../base/async/maybe-promise.ts'
import type { Value } from '../../../data/values/value.ts'
import type { Frame } from '../runtime/frame.ts'
import { Output } from '../runtime/output.ts'
import { Scope } from '../runtime/scope.ts'
import type { Body } from '../syntax/nodes.ts'
import type { CodeBuilder } from './code-builder.ts'
import { enclosed, type Place } from './code-builder.ts'
import { compileBody } from './statements.ts'

/** A body with variables of its own. `begin` emits what has to run first inside it. */
export function compileScoped(code: CodeBuilder, at: number, body: Body, place: Place, begin?: () => void): void {
  code.emit(at, openScope)
  code.compilation.names.inScope(() => {
    begin?.()
    compileBody(code, body, enclosed(place))
  })
  code.emit(at, closeScope)
}

/** A scoped body whose output goes to `use`, which may push a value. */
export function compileCaptured(
  code: CodeBuilder,
  { at, body }: { at: number; body: Body },
  place: Place,
  use: (output: Output, frame: Frame) => MaybePromise<Value>,
): void {
  code.emit(at, (frame) => {
    openScope(frame)
    frame.output = new Output(frame.template.source)
  })
  code.compilation.names.inScope(() => compileBody(code, body, { ...enclosed(place), writesPage: false }))
  code.emit(at, (frame) => {
    const { output } = frame
    closeScope(frame)
    frame.session.noteCaptured(output)
    return use(output, frame)
  })
}

function openScope(frame: Frame): void {
  frame.enclose()
  frame.scope = new Scope(frame.scope)
}

export function closeScope(frame: Frame): void {
  frame.restore(frame.enclosures.pop())
}
