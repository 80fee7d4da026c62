import { INSTALL_SALT, saltPythonOf } from '../../shared/config/python-options.ts'
import type { Fallback } from '../api/catalog.ts'
import type { Context } from '../api/context.ts'
import type { Declaration, ExecutionFunction } from '../api/function.ts'
import type { Interpreters } from './bridge/interpreters.ts'
import type { PythonModules } from './bridge/python-modules.ts'

/** The kinds of module that Salt's loader is asked for, by the names of its folders. */
export type SaltKind =
  'modules' | 'states' | 'renderers' | 'beacons' | 'returners' | 'pillar' | 'tops' | 'sdb' | 'runners' | 'engines'

export interface SaltAccess {
  context(): Context
  /** Called only where there is a Salt. */
  interpreters(): Promise<Interpreters>
}

/** Salt's execution functions, or any others that are called as those are. */
export function saltFunctions(kind: SaltKind, salt: SaltAccess): Fallback<ExecutionFunction> {
  return new SaltFallback(kind, salt, (python, declarations) =>
    declarations.map((each) => python.toFunction(kind, each)),
  )
}

/** Offers a catalog the modules of an installed Salt, and of its saltext packages. */
export class SaltFallback<T extends Declaration> implements Fallback<T> {
  readonly #modules = new Map<string, Promise<readonly T[]>>()
  readonly #refusals = new Map<string, string | undefined>()
  #used: Interpreters | undefined

  constructor(
    private readonly kind: SaltKind,
    private readonly salt: SaltAccess,
    private readonly define: (python: PythonModules, declarations: readonly Declaration[]) => T[],
  ) {}

  /** A module that is missing is looked for each time: a state may since have installed the program behind it. */
  load(module: string): Promise<readonly T[]> | readonly T[] {
    const known = this.#modules.get(module)
    if (known !== undefined) return known
    if (!this.#hasSalt()) return []
    const loading = this.#describe(module)
    const forget = () => this.#modules.delete(module)
    this.#modules.set(module, loading)
    loading.then((definitions) => definitions.length > 0 || forget(), forget)
    return loading
  }

  async has(name: string): Promise<boolean> {
    if (!this.#hasSalt()) return false
    const library = (await this.salt.interpreters()).library()
    return (await library.request('defines', { kind: this.kind, name }, { context: this.salt.context() })) === true
  }

  whyMissing(module: string): string | undefined {
    return this.#refusals.get(module)
  }

  advice(): string {
    return this.#hasSalt()
      ? "Salt's Python does not have it either. If it comes from a saltext package, install that with salt-pip."
      : `If it comes with Salt, ${INSTALL_SALT}.`
  }

  reload(): void {
    this.#modules.clear()
    this.#used?.reloadSalt()
  }

  #hasSalt(): boolean {
    return saltPythonOf(this.salt.context().opts) !== undefined
  }

  async #describe(module: string): Promise<readonly T[]> {
    this.#used = await this.salt.interpreters()
    const library = this.#used.library()
    const { declarations, refusal } = await library.describe(this.kind, module, { context: this.salt.context() })
    this.#refusals.set(module, refusal)
    return this.define(library, declarations)
  }
}
