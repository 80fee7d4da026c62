import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { DocumentError } from '../../../base/errors/document-error.ts'
import { invalid } from '../../../data/python/errors.ts'
import type { Value } from '../../../data/values/value.ts'
import type { Frame, Step } from '../runtime/frame.ts'
import type { Output } from '../runtime/output.ts'
import type { Template } from '../runtime/session.ts'
import { locatorOf } from '../runtime/source-map.ts'
import type { TemplateModule } from '../runtime/template-module.ts'
import { TemplateRun } from '../runtime/template-run.ts'
import type { Expression, StatementOf } from '../syntax/nodes.ts'
import { bind, compileAssignment } from './assignment.ts'
import { CodeBuilder, FRAME_START, type Place } from './code-builder.ts'
import { compileExpression } from './expressions.ts'
import { compileCaptured } from './scopes.ts'
import { compileBody } from './statements.ts'

export function compileInclude(code: CodeBuilder, node: StatementOf<'include'>): void {
  const { at, ignoreMissing, withContext } = node
  const include = (frame: Frame, template: Template): MaybePromise<void> => {
    if (withContext) return new TemplateRun(frame.session, frame.scope).execute(template, frame.output)
    return andThen(frame.session.sharedModule(template), ({ output }) =>
      frame.output.write(output.text, frame.template.source, at, output),
    )
  }
  compileExpression(code, node.template)
  code.emit(at, (frame) => {
    const { session, template: importer } = frame
    const found = ignoreMissing ? session.find(frame.pop(), importer) : session.require(frame.pop(), importer)
    return andThen(found, (template) => (template === undefined ? undefined : include(frame, template)))
  })
}

export function compileImport(code: CodeBuilder, node: StatementOf<'import'>): void {
  const { name } = node
  emitImport(code, node, (module, frame) => bind(frame, name, module, 'imported'))
  code.compilation.names.assign(name)
}

export function compileFromImport(code: CodeBuilder, node: StatementOf<'fromImport'>): void {
  const { names } = node
  emitImport(code, node, (module, frame) => {
    for (const [name, alias] of names) {
      let value = module.attribute(name)
      if (value === undefined)
        value = frame.undefined(`the template '${module.file}' does not export the requested name '${name}'`)
      bind(frame, alias, value, 'imported')
    }
  })
  for (const [, alias] of names) code.compilation.names.assign(alias)
}

export function compileImportData(code: CodeBuilder, node: StatementOf<'importData'>): void {
  const { at, name, filter } = node
  emitImport(code, node, ({ output }, frame) => loadData(frame, filter, output))
  compileAssignment(code, { kind: 'name', at, name })
}

export function compileLoadData(code: CodeBuilder, node: StatementOf<'loadData'>, place: Place): void {
  const { filter } = node
  compileCaptured(code, node, place, (output, frame) => loadData(frame, filter, output))
  compileAssignment(code, node.target)
}

function emitImport(
  code: CodeBuilder,
  { at, template, withContext }: { at: number; template: Expression; withContext: boolean },
  use: (module: TemplateModule, frame: Frame) => ReturnType<Step>,
): void {
  compileExpression(code, template)
  code.emit(at, (frame) => {
    const { session } = frame
    const loaded = andThen(session.require(frame.pop(), frame.template), (found) =>
      withContext ? session.module(found, frame.scope.snapshot()) : session.sharedModule(found),
    )
    return andThen(loaded, (module) => use(module, frame))
  })
}

/** Parses rendered text with a filter. A fault in the text is reported at the template line that wrote it. */
function loadData(frame: Frame, filter: string, output: Output): MaybePromise<Value> {
  const relocate = (error: unknown): never => {
    throw error instanceof DocumentError ? error.at(locatorOf(output)(error.offset)) : error
  }
  frame.session.environment.onCaptured?.(output)
  try {
    const data = frame.filter(filter, [output.text])
    return data instanceof Promise ? data.catch(relocate) : data
  } catch (error) {
    return relocate(error)
  }
}

export function compileExtends(code: CodeBuilder, { at, template }: StatementOf<'extends'>, place: Place): void {
  if (!place.isTopLevel) code.fail(at, 'cannot use extend from a non top-level scope')
  compileExpression(code, template)
  code.emit(at, (frame) =>
    andThen(frame.session.require(frame.pop(), frame.template), (parent) => frame.run.extend(parent)),
  )
  code.compilation.mayExtend = true
}

export function compileBlock(outer: CodeBuilder, { at, name, scoped, required, body }: StatementOf<'block'>): void {
  const { compilation } = outer
  if (compilation.blocks.has(name)) outer.fail(at, `block '${name}' defined twice`)
  const code = new CodeBuilder(compilation)
  compilation.blocks.set(name, code)
  compilation.names.inScope(() => compileBody(code, body, FRAME_START), true)
  // Whatever overrides a scoped block may want the variable of the loop around it.
  if (scoped) compilation.names.read('loop')
  outer.emit(at, ({ run, scope, output }) => {
    if (required && run.definersOf(name).length <= 1) throw invalid(`Required block '${name}' not found`)
    return run.renderBlock(name, 0, scoped ? scope : run.scope, output)
  })
}
