import { andThen, type MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../shared/base/errors/suggest.ts'
import type { Declaration } from './function.ts'

/** Somewhere that functions or states come from: the built-in ones, or those synced from the tree. */
export interface Provider<T extends Declaration> {
  moduleNames(): MaybePromise<readonly string[]>
  /** Empty for a module that this provider does not have. Throws if it has the module but cannot load it. */
  load(module: string): Promise<readonly T[]>
  /** Why a module that was found offers nothing, such as the answer of a Python module's `__virtual__`. */
  whyMissing?(module: string): string | undefined
}

/** Where a catalog looks last, and only for a name that none of its providers has, since to look is slow. */
export interface Fallback<T extends Declaration> {
  load(module: string): MaybePromise<readonly T[]>
  /** Whether it has the name, even if only for hosts that have what its module needs. */
  has(name: string): MaybePromise<boolean>
  whyMissing(module: string): string | undefined
  /** How to get a name that is found nowhere. */
  advice(): string | undefined
  reload(): void
}

const builtIns = new WeakSet<Declaration>()

/** False for what comes from a tree or from Salt, and for a built-in definition that has been changed. */
export function isBuiltIn(definition: Declaration | undefined): boolean {
  return definition !== undefined && builtIns.has(definition)
}

/** Built-in modules by name, each imported when first used. A module's definitions are its file's exports. */
export function builtIn<T extends Declaration>(
  modules: Readonly<Record<string, () => Promise<Readonly<Record<string, T>>>>>,
): Provider<T> {
  const importers = new Map(Object.entries(modules))
  return {
    moduleNames: () => [...importers.keys()],
    async load(module) {
      const definitions = Object.values((await importers.get(module)?.()) ?? {})
      for (const definition of definitions) builtIns.add(definition)
      return definitions
    },
  }
}

/** Finds functions or states by dotted name. Where two providers define a name, the later one wins. */
export class Catalog<T extends Declaration> {
  readonly #modules = new Map<string, MaybePromise<ReadonlyMap<string, T>>>()

  constructor(
    private readonly providers: readonly Provider<T>[],
    private readonly fallback?: Fallback<T>,
  ) {}

  find(name: string): MaybePromise<T | undefined> {
    return andThen(this.findOwn(name), (own) => {
      if (own !== undefined || !name.includes('.')) return own
      return andThen(this.#fallbackModule(moduleOf(name)), (others) => others.find((each) => each.name === name))
    })
  }

  /** Like `find`, but it leaves the fallback out. */
  findOwn(name: string): MaybePromise<T | undefined> {
    return andThen(this.#module(moduleOf(name)), (definitions) => definitions.get(name))
  }

  /** Whether the fallback has the name, for this host or for one that has what its module needs. */
  async inFallback(name: string): Promise<boolean> {
    return (await this.fallback?.has(name)) ?? false
  }

  /** What a name covers: one definition if it has a dot, and otherwise all those of that module. */
  under(name: string): MaybePromise<T[]> {
    if (name.includes('.')) return andThen(this.find(name), (definition) => (definition ? [definition] : []))
    return andThen(this.#module(name), (own) => (own.size > 0 ? [...own.values()] : this.#fallbackModule(name)))
  }

  /** Like `find`, but an unknown name is an error with a suggestion. */
  require(name: string): MaybePromise<T> {
    return andThen(this.find(name), (definition) => definition ?? this.#refuse(name))
  }

  /** This and `inModule` list nothing of the fallback's. */
  async moduleNames(): Promise<string[]> {
    const names = await Promise.all(this.providers.map((provider) => provider.moduleNames()))
    return [...new Set(names.flat())].sort()
  }

  async inModule(module: string): Promise<T[]> {
    return [...(await this.#module(module)).values()].sort((a, b) => (a.name < b.name ? -1 : 1))
  }

  /** Forgets what was loaded, after a sync or `reload_modules`. */
  reload(): void {
    this.#modules.clear()
    this.fallback?.reload()
  }

  /** The same catalog, with each definition put through `change`. */
  map(change: (definition: T) => T): Catalog<T> {
    const { fallback } = this
    const provider: Provider<T> = {
      moduleNames: () => this.moduleNames(),
      load: async (module) => (await this.inModule(module)).map(change),
    }
    return new Catalog(
      [provider],
      fallback && {
        load: (module) => andThen(fallback.load(module), (definitions) => definitions.map(change)),
        has: (name) => fallback.has(name),
        whyMissing: (module) => fallback.whyMissing(module),
        advice: () => fallback.advice(),
        reload: () => fallback.reload(),
      },
    )
  }

  /** Why a module that exists somewhere offers nothing. */
  whyMissing(module: string): string | undefined {
    return [...this.providers, this.fallback].map((source) => source?.whyMissing?.(module)).find(Boolean)
  }

  #fallbackModule(module: string): MaybePromise<T[]> {
    return andThen(this.fallback?.load(module) ?? [], (definitions) => [...definitions])
  }

  #module(module: string): MaybePromise<ReadonlyMap<string, T>> {
    const known = this.#modules.get(module)
    if (known !== undefined) return known
    const loading = Promise.all(this.providers.map((provider) => provider.load(module))).then((loaded) => {
      const definitions = new Map(loaded.flat().map((definition) => [definition.name, definition]))
      if (this.#modules.get(module) === loading) this.#modules.set(module, definitions)
      return definitions
    })
    this.#modules.set(module, loading)
    return loading
  }

  async #refuse(name: string): Promise<never> {
    const module = moduleOf(name)
    const own = await this.inModule(module)
    const others = name.includes('.') ? await this.#fallbackModule(module) : []
    const siblings = [...own, ...others].map((definition) => definition.name)
    const reason = this.whyMissing(module)
    if (reason !== undefined) throw new BrineError('not_found', `'${name}' is not available: ${reason}`)
    const suggestion = siblings.length > 0 ? didYouMean(name, siblings) : didYouMean(module, await this.moduleNames())
    // A name that is close to one of a known module is more likely misspelt than missing.
    const advice = suggestion && siblings.length > 0 ? undefined : this.fallback?.advice()
    throw new BrineError('not_found', `'${name}' is not available.${suggestion}${advice ? ` ${advice}` : ''}`)
  }
}

function moduleOf(name: string): string {
  return name.split('.', 1)[0] ?? name
}
