import { Catalog } from '../../../../modules/api/catalog.ts'
import { Context, type Environment } from '../../../../modules/api/context.ts'
import { defineFunction, type ExecutionFunction } from '../../../../modules/api/function.ts'
import { builtInFunctions } from '../../../../modules/catalog.ts'
import { andThen, type MaybePromise } from '../../../../shared/base/async/maybe-promise.ts'
import { BrineError, type ErrorCode } from '../../../../shared/base/errors/brine-error.ts'
import { silentLogger } from '../../../../shared/system/log/logger.ts'
import type { RenderScope } from '../../../../shared/templates/scope.ts'
import type { Fault } from '../../../../states/plan/outline.ts'

/** Something that a template asked, and that only a host or trusted code could answer. */
export interface HostCall extends Omit<Fault, 'reason'> {
  readonly call: string
}

/** All that a confined template can reach. */
export type Offered = Pick<Environment, 'grains' | 'opts' | 'saltenv' | 'files' | 'pillar' | 'noteSecret'>

/** Where a template looks for the filters and tests that the tree's Python defines. */
export const JINJA_MODULES = ['jinja_filter', 'jinja_test']

const NO_STATES = new Catalog([])

/**
 * The built-in functions, and for any other name one that cannot be called. It may be a custom function, or one of a
 * Salt on the minion. A custom module may also replace the functions of a built-in one.
 */
export class ConfinedFunctions extends Catalog<ExecutionFunction> {
  constructor(private readonly customModules: ReadonlySet<string>) {
    super(builtInFunctions)
  }

  override find(name: string): MaybePromise<ExecutionFunction | undefined> {
    const [module = ''] = name.split('.')
    if (this.customModules.has(module)) return foreign(name)
    return andThen(super.find(name), (found) => found ?? (JINJA_MODULES.includes(module) ? undefined : foreign(name)))
  }

  /** Whether a module is there is asked just before one of its functions, whose name says more. */
  override under(name: string): MaybePromise<ExecutionFunction[]> {
    if (name.includes('.')) return super.under(name)
    if (this.customModules.has(name)) return [{ ...foreign(name), usable: undefined }]
    return andThen(super.under(name), (found) => (found.length > 0 ? found : [foreign(name)]))
  }
}

function foreign(name: string): ExecutionFunction {
  return defineFunction({
    name: name as ExecutionFunction['name'],
    summary: 'Stands for a function that is not built in.',
    params: {},
    effect: 'writes',
    usable: () => false,
    run() {
      throw new BrineError('denied', `${name} does not run in a plan`)
    },
  })
}

/**
 * One render of a tree that is not trusted. It ends at its first impure call, before that is made. Its context has no
 * agent, no fleet and no interpreter, and none of the tree's code is loaded.
 */
export class Confinement {
  #call: string | undefined

  constructor(private readonly functions: ConfinedFunctions) {}

  readonly noteImpure = (cause: string): never => {
    this.#call ??= cause.replace(/^whether (\S+) is usable$/, '$1')
    throw new BrineError('denied', `${cause} does not run in a plan`)
  }

  /** With `standInFor`, an encrypted value is replaced and the render goes on. */
  context(
    { grains, opts, saltenv, files, pillar, noteSecret }: Offered,
    standInFor?: RenderScope['standInFor'],
  ): Context {
    const { functions, noteImpure } = this
    const environment: Environment = {
      ...{ grains, opts, saltenv, files, pillar, noteSecret, functions, noteImpure },
      states: NO_STATES,
      log: silentLogger,
      runPython: async () => noteImpure('Python'),
    }
    return standInFor === undefined ? new Context(environment) : new UndecryptedContext(environment, standInFor)
  }

  /** Set if the render did not fail by a fault of its own. What Brine does not support, a Salt minion may. */
  hostCall(code?: ErrorCode, { reason, ...place }: Fault = { reason: '' }): HostCall | undefined {
    const call = this.#call ?? (code === 'unsupported' ? reason : undefined)
    return call === undefined ? undefined : { call, ...place }
  }
}

class UndecryptedContext extends Context {
  constructor(
    environment: Environment,
    private readonly standInFor: RenderScope['standInFor'],
  ) {
    super(environment)
  }

  override async renderScope(): Promise<RenderScope> {
    return { ...(await super.renderScope()), standInFor: this.standInFor }
  }
}
