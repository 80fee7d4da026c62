// Renders a tree without running any of it: no command, no Python, no gpg and no network.
import { Catalog, type Provider } from '../../../modules/api/catalog.ts'
import { Context, type Environment } from '../../../modules/api/context.ts'
import type { ExecutionFunction } from '../../../modules/api/function.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { ScriptObject } from '../../../shared/data/python/script-object.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { RenderScope } from '../../../shared/templates/scope.ts'

/** Whatever else a template may come to depend on is refused. */
const HARMLESS = /^(lipsum|random|randomness|the clock and time zone|whether \S+ is usable|\w+\.\w+)$/

/** What was not run while one minion's files rendered. */
export class Trail {
  /** Such as `cmd.run`, in order. A render during which this grew rests on a guess. */
  readonly skipped: string[] = []
  /** The functions that were called and are not there. */
  readonly missing = new Set<string>()
}

/** The answer of a function that was not run. It is false and empty, and so is all that can be got from it. */
class Unknown extends ScriptObject {
  readonly typeName = 'unknown'
  override attribute = (): Value => this
  override item = (): Value => this
  override call = (): Value => this
  override iterate = (): Value[] => []
  override length = (): number => 0
  override repr = (): string => 'unknown'
  override toData = (): Value => 'unknown'
}

/** The same functions, of which only those that look at nothing but the tree, grains and pillar still run. */
export function withoutEffects(provider: Provider<ExecutionFunction>, trail: Trail): Provider<ExecutionFunction> {
  const disarm = (definition: ExecutionFunction): ExecutionFunction => ({
    ...definition,
    // What this host has installed says nothing of the minion.
    usable: undefined,
    run() {
      trail.skipped.push(definition.name)
      return new Unknown()
    },
  })
  return {
    moduleNames: () => provider.moduleNames(),
    load: async (module) => (await provider.load(module)).map((each) => (each.effect === 'pure' ? each : disarm(each))),
  }
}

/** A context whose templates go on past a function that is missing. `functions` must be without effects. */
export class DryContext extends Context {
  constructor(
    environment: Omit<Environment, 'functions' | 'runPython'>,
    functions: readonly Provider<ExecutionFunction>[],
    private readonly trail: Trail,
  ) {
    const refuse = (what: string): never => {
      trail.skipped.push(what)
      throw new BrineError('unavailable', `this check does not run ${what}`)
    }
    super({
      ...environment,
      fleet: undefined,
      functions: new Catalog(functions),
      noteImpure: (cause) => HARMLESS.test(cause) || refuse(cause),
      runPython: async () => refuse('Python'),
    })
  }

  override async renderScope(): Promise<RenderScope> {
    const scope = await super.renderScope()
    const call: RenderScope['functions']['call'] = async (name, positional, named) => {
      if (await scope.functions.has(name)) return scope.functions.call(name, positional, named)
      this.trail.missing.add(name)
      this.trail.skipped.push(name)
      return new Unknown()
    }
    return { ...scope, functions: { ...scope.functions, call }, standInFor: () => 'encrypted' }
  }
}
