import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { bindArguments } from '../../../data/python/arguments.ts'
import { invalid } from '../../../data/python/errors.ts'
import { ScriptObject } from '../../../data/python/script-object.ts'
import type { Dict } from '../../../data/values/dict.ts'
import type { Value } from '../../../data/values/value.ts'
import { type CallContext, TemplateCallable } from '../values/native.ts'
import { Undefined } from '../values/undefined.ts'
import type { Lookup } from './environment.ts'
import { type Code, Frame } from './frame.ts'
import { Output } from './output.ts'
import { Scope } from './scope.ts'
import type { Session, Template } from './session.ts'

/** One run of a template and of those that it extends, which all share their top-level variables and their blocks. */
export class TemplateRun {
  readonly scope: Scope
  /** Top-level names that came from an import. A template does not pass those on. */
  readonly imported = new Set<string>()
  /** The template, then its parent, and so on. The first that has a block supplies it. */
  readonly #lineage: Template[] = []
  #generation = 0

  constructor(
    readonly session: Session,
    context: Lookup<Value>,
  ) {
    this.scope = new Scope(context)
  }

  execute(template: Template, output: Output): MaybePromise<void> {
    this.#lineage.push(template)
    return this.#executeFrom(template, output)
  }

  #executeFrom(template: Template, output: Output): MaybePromise<void> {
    return andThen(this.#frame(template, template.program.main, this.scope, output).execute(), () => {
      const parent = this.#lineage[++this.#generation]
      return parent && this.#executeFrom(parent, output)
    })
  }

  /** Whether the template that is running has named its parent, after which its own text is not output. */
  get isExtended(): boolean {
    return this.#lineage.length > this.#generation + 1
  }

  extend(parent: Template): void {
    if (this.isExtended) throw invalid('extended multiple times')
    const { file } = parent.origin
    if (this.#lineage.some(({ origin }) => origin.file === file)) throw invalid(`the template '${file}' extends itself`)
    this.#lineage.push(parent)
  }

  exported(name: string): Value | undefined {
    return name.startsWith('_') || this.imported.has(name) ? undefined : this.scope.own.get(name)
  }

  /** The templates that define a block, the most derived first. */
  definersOf(name: string): Template[] {
    return this.#lineage.filter(({ program }) => program.blocks.has(name))
  }

  /** Renders the block's definition at `level`: 0 for the most derived, 1 for its `super()`, and so on. */
  renderBlock(name: string, level: number, outer: Scope, output: Output): MaybePromise<void> {
    const template = this.definersOf(name)[level]
    const code = template?.program.blocks.get(name)
    if (template === undefined || code === undefined) throw invalid(`there is no block called '${name}'`)
    const scope = new Scope(outer)
    scope.set('super', this.blockReference(name, level + 1, outer))
    return this.#frame(template, code, scope, output).execute()
  }

  blockReference(name: string, level: number, outer: Scope): Value {
    const template = this.definersOf(name)[level]
    if (template !== undefined) return new BlockReference(this, template, name, level, outer)
    return new Undefined(`there is no parent block called '${name}'.`, !this.session.environment.lenient)
  }

  #frame(template: Template, code: Code, scope: Scope, output: Output): Frame {
    const autoescape = this.session.environment.autoescape ?? false
    return new Frame(this.session, code, { template, run: this, scope, autoescape }, output)
  }
}

/** `super`, or `self.name`. */
class BlockReference extends TemplateCallable {
  readonly typeName = 'BlockReference'

  constructor(
    private readonly run: TemplateRun,
    private readonly template: Template,
    private readonly name: string,
    private readonly level: number,
    private readonly outer: Scope,
  ) {
    super()
  }

  invoke(positional: readonly Value[], named: Dict | undefined, context: CallContext): MaybePromise<Value> {
    bindArguments(this.name, [], positional, named)
    const output = new Output(this.template.source)
    return andThen(this.run.renderBlock(this.name, this.level, this.outer, output), () => {
      this.run.session.noteCaptured(output)
      return output.toValue(context.autoescape)
    })
  }

  override attribute(name: string): Value | undefined {
    return name === 'super' ? this.run.blockReference(this.name, this.level + 1, this.outer) : undefined
  }
}

/** `self`, whose attributes are the blocks. */
export class TemplateReference extends ScriptObject {
  readonly typeName = 'TemplateReference'

  constructor(private readonly run: TemplateRun) {
    super()
  }

  override attribute(name: string): Value | undefined {
    return this.run.definersOf(name).length > 0 ? this.run.blockReference(name, 0, this.run.scope) : undefined
  }
}
