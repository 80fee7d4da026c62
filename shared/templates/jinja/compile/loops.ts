import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import type { Value } from '../../../data/values/value.ts'
import { type Code, Frame, type Surroundings } from '../runtime/frame.ts'
import { Scope } from '../runtime/scope.ts'
import type { Expression, StatementOf, Target } from '../syntax/nodes.ts'
import { type LoopOptions, LoopState } from '../values/loop.ts'
import { assign, compileAssignment, noteTarget } from './assignment.ts'
import { CodeBuilder, enclosed, FRAME_START, Label, type Place } from './code-builder.ts'
import { compileExpression } from './expressions.ts'
import { closeScope, compileScoped } from './scopes.ts'
import { compileBody, emitWrite } from './statements.ts'

type For = StatementOf<'for'>

export function compileFor(code: CodeBuilder, node: For, place: Place): void {
  if (bindsLoop(node.target)) code.fail(node.target.at, "Can't assign to special loop variable in for-loop target")
  compileExpression(code, node.iterable)
  if (!node.recursive) {
    compileLoop(code, node, place, () => ({ depth: 0 }))
    return
  }
  // A recursive loop is code of its own, which starts with the iterable and then the depth on its stack.
  const inner = new CodeBuilder(code.compilation)
  const runAt = (frame: Frame, outer: Surroundings, iterable: Value, depth: number): MaybePromise<Value> =>
    andThen(frame.capture(inner, outer, [iterable, depth]), (output) => output.toValue(outer.autoescape))
  compileLoop(inner, node, { ...FRAME_START, writesPage: place.writesPage }, (frame) => {
    const depth = Number(frame.pop())
    const outer = frame.surroundings()
    return { depth, recurse: (iterable) => runAt(frame, outer, iterable, depth + 1) }
  })
  code.emit(node.at, (frame) => runAt(frame, frame.surroundings(), frame.pop(), 0))
  emitWrite(code, node.at)
}

function bindsLoop(target: Target): boolean {
  return target.kind === 'tuple' ? target.items.some(bindsLoop) : target.name === 'loop'
}

/** Loops over the value on the stack. Meanwhile its place there says whether the body has ever run to its end. */
function compileLoop(code: CodeBuilder, node: For, place: Place, optionsFor: (frame: Frame) => LoopOptions): void {
  const { at, target } = node
  const condition = node.condition && compileCondition(code, target, node.condition)
  code.emit(node.iterable.at, (frame) => {
    const options = { ...optionsFor(frame), accepts: condition && acceptor(frame, condition) }
    frame.enclose(new LoopState(frame.pop(), options, frame))
    return false
  })

  const inside = enclosed(place)
  const loop = { next: code.place(), exit: new Label(), depth: inside.depth }
  let readsLoop = false
  code.emit(target.at, (frame) => {
    const enclosure = frame.enclosures.at(-1)
    frame.restore(enclosure)
    frame.session.budget.step()
    const state = enclosure?.loop
    return andThen(state?.advance(), (item) => {
      if (state === undefined || item === undefined) frame.nextStep = loop.exit.step
      else {
        frame.scope = new Scope(frame.scope)
        if (readsLoop) frame.scope.set('loop', state)
        assign(frame, target, item)
      }
    })
  })
  const read = code.compilation.names.inScope(() => {
    noteTarget(code, target)
    compileBody(code, node.body, { ...inside, loop })
  })
  readsLoop = read.has('loop')
  // As in Jinja, `else` runs too if every turn ended in `break` or `continue`.
  code.emit(at, (frame) => {
    frame.pop()
    frame.nextStep = loop.next.step
    return true
  })
  code.place(loop.exit)
  code.emit(at, closeScope)

  const end = new Label()
  code.jumpIf(true, at, end)
  if (node.otherwise.length > 0) compileScoped(code, at, node.otherwise, place)
  code.place(end)
}

/** Code that turns an item on the stack into the value of the loop's `if` clause. */
function compileCondition(outer: CodeBuilder, target: Target, condition: Expression): Code {
  const code = new CodeBuilder(outer.compilation)
  code.compilation.names.inScope(() => {
    compileAssignment(code, target)
    compileExpression(code, condition)
  })
  code.emit(condition.at, (frame) => isTruthy(frame.pop()))
  return code
}

function acceptor(frame: Frame, condition: Code): (item: Value) => MaybePromise<boolean> {
  const { session, output, template, run, scope, autoescape } = frame
  return (item) => {
    const inner = new Frame(session, condition, { template, run, autoescape, scope: new Scope(scope) }, output, [item])
    return andThen(inner.execute(), () => inner.pop() === true)
  }
}

export function compileLoopControl(code: CodeBuilder, node: StatementOf<'break' | 'continue'>, { loop }: Place): void {
  if (loop === undefined) code.fail(node.at, `'${node.kind}' outside loop`)
  const destination = node.kind === 'break' ? loop.exit : loop.next
  code.emit(node.at, (frame) => {
    frame.enclosures.length = loop.depth
    frame.nextStep = destination.step
  })
}
