import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { BrineError } from '../../../base/errors/brine-error.ts'
import { expectText } from '../../../data/python/expect.ts'
import { sequenceItems, type Value } from '../../../data/values/value.ts'
import { compileCached, type Dialect, dialectOf } from '../compile/cache.ts'
import type { Program } from '../compile/statements.ts'
import type { Environment, Lookup, TemplateSource } from '../environment.ts'
import { BUILTIN_GLOBALS } from '../globals.ts'
import { SourceText } from '../syntax/source-text.ts'
import { TemplateModule } from '../values/template-module.ts'
import { Undefined } from '../values/undefined.ts'
import { Budget } from './budget.ts'
import { Output } from './output.ts'
import { TemplateRun } from './template-run.ts'

export interface Template {
  readonly origin: TemplateSource
  readonly source: SourceText
  readonly program: Program
}

/** One render, with all the templates that it imports and includes. */
export class Session {
  readonly budget = new Budget()
  readonly dialect: Dialect
  /** What the latest macro call wrote. If a template prints just that, the source map can point inside the macro. */
  lastCaptured: Output | undefined
  readonly #modules = new Map<string, TemplateModule>()

  constructor(readonly environment: Environment) {
    this.dialect = dialectOf(environment.syntax)
  }

  compile(origin: TemplateSource): Template {
    const program = compileCached(origin, this.dialect)
    return { origin, program, source: new SourceText(origin.file, program.text) }
  }

  /** The first of `names`, a name or a list of them, that exists. */
  find(names: Value, importer: Template): MaybePromise<Template | undefined> {
    const candidates = candidateNames(names)
    const tryFrom = (index: number): MaybePromise<Template | undefined> => {
      const name = candidates[index]
      if (name === undefined) return undefined
      return andThen(this.environment.load?.(name, importer.origin), (origin) =>
        origin === undefined ? tryFrom(index + 1) : this.compile(origin),
      )
    }
    return tryFrom(0)
  }

  require(names: Value, importer: Template): MaybePromise<Template> {
    return andThen(this.find(names, importer), (template) => {
      if (template !== undefined) return template
      const tried = candidateNames(names).map((name) => `'${name}'`)
      throw new BrineError('not_found', `template not found: ${tried.join(', ') || 'no name was given'}`)
    })
  }

  /** Runs a template on its own, once a render. */
  sharedModule(template: Template): MaybePromise<TemplateModule> {
    const { file, identity = file, globals } = template.origin
    const known = this.#modules.get(identity)
    if (known !== undefined) return known
    return andThen(this.module(template, this.#globalsUnder(globals)), (module) => {
      this.#modules.set(identity, module)
      return module
    })
  }

  module(template: Template, context: Lookup<Value>): MaybePromise<TemplateModule> {
    const run = new TemplateRun(this, context)
    const output = new Output(template.source)
    return andThen(run.execute(template, output), () => new TemplateModule(template.origin.file, run, output))
  }

  #globalsUnder(own: Lookup<Value> | undefined): Lookup<Value> {
    const shared = this.environment.globals
    return {
      get(name) {
        let value = own?.get(name)
        if (value === undefined) value = shared?.get(name)
        return value === undefined ? BUILTIN_GLOBALS.get(name) : value
      },
    }
  }
}

function candidateNames(names: Value): string[] {
  const candidates = sequenceItems(names)?.filter((name) => !(name instanceof Undefined)) ?? [names]
  return candidates.map((name) => expectText(name, "a template's name"))
}
