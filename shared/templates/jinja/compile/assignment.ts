import { invalid } from '../../../data/python/errors.ts'
import { unpack } from '../../../data/python/iterate.ts'
import type { Value } from '../../../data/values/value.ts'
import type { Frame } from '../runtime/frame.ts'
import type { Target } from '../syntax/nodes.ts'
import { Namespace } from '../values/namespace.ts'
import type { CodeBuilder } from './code-builder.ts'

/** Assigns the value on the stack. */
export function compileAssignment(code: CodeBuilder, target: Target): void {
  noteTarget(code, target)
  code.emit(target.at, (frame) => assign(frame, target, frame.pop()))
}

export function noteTarget(code: CodeBuilder, target: Target): void {
  if (target.kind === 'name') code.compilation.names.assign(target.name)
  else if (target.kind === 'field') code.compilation.names.read(target.namespace)
  else for (const item of target.items) noteTarget(code, item)
}

export function assign(frame: Frame, target: Target, value: Value): void {
  if (target.kind === 'name') bind(frame, target.name, value, 'assigned')
  else if (target.kind === 'tuple') {
    const values = unpack(value, target.items.length)
    for (const [index, item] of target.items.entries()) assign(frame, item, values[index] ?? null)
  } else {
    const namespace = frame.scope.get(target.namespace)
    if (!(namespace instanceof Namespace)) throw invalid('cannot assign attribute on non-namespace object')
    namespace.fields.set(target.name, value)
  }
}

export function bind(frame: Frame, name: string, value: Value, how: 'assigned' | 'imported'): void {
  frame.scope.set(name, value)
  if (frame.scope !== frame.run.scope) return
  if (how === 'imported') frame.run.imported.add(name)
  else frame.run.imported.delete(name)
}
