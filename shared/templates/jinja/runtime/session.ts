import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { BrineError } from '../../../base/errors/brine-error.ts'
import { expectText } from '../../../data/python/expect.ts'
import { sequenceItems, type Value } from '../../../data/values/value.ts'
import { BUILTIN_GLOBALS } from '../builtins/globals.ts'
import type { Syntax } from '../syntax/options.ts'
import { SourceText } from '../syntax/source-text.ts'
import { Undefined } from '../values/undefined.ts'
import { Budget } from './budget.ts'
import type { Environment, Lookup, TemplateSource } from './environment.ts'
import type { Code } from './frame.ts'
import { Output } from './output.ts'
import { TemplateModule } from './template-module.ts'
import { TemplateRun } from './template-run.ts'

/** A compiled template. It depends on no render and on no file name, so one serves every copy of its text. */
export interface Program {
  readonly text: string
  readonly main: Code
  readonly blocks: ReadonlyMap<string, Code>
}

/** Compiles templates with one set of syntax options. */
export interface Compiler {
  readonly syntax: Syntax
  compile(origin: TemplateSource): Program
}

export interface Template {
  readonly origin: TemplateSource
  readonly source: SourceText
  readonly program: Program
}

/** One render, with all the templates that it imports and includes. */
export class Session {
  readonly budget = new Budget()
  /** What the latest macro call wrote. If a template prints just that, the source map can point inside the macro. */
  lastCaptured: Output | undefined
  readonly #modules = new Map<string, TemplateModule>()

  constructor(
    readonly environment: Environment,
    readonly compiler: Compiler,
  ) {}

  noteCaptured(output: Output): void {
    this.lastCaptured = output
    this.environment.onCaptured?.(output)
  }

  compile(origin: TemplateSource): Template {
    const program = this.compiler.compile(origin)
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
