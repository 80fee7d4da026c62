import { isAbsolute } from 'node:path'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError, describeError, messageOf } from '../../shared/base/errors/brine-error.ts'
import { SourceError } from '../../shared/base/errors/source-error.ts'
import { saltPythonOf } from '../../shared/config/python-options.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { fromPlain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { typeName, type Value } from '../../shared/data/values/value.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { Catalog, type Provider } from '../api/catalog.ts'
import { Context, type Environment } from '../api/context.ts'
import type { Declaration, ExecutionFunction } from '../api/function.ts'
import type { Interpreters } from './bridge/interpreters.ts'
import type { PythonModules } from './bridge/python-modules.ts'
import { exportedDefinitions } from './javascript/definitions.ts'
import type { ScriptLoader } from './javascript/script-loader.ts'
import { NO_FILES } from './no-files.ts'
import { type SaltAccess, saltFunctions } from './salt-fallback.ts'
import { listModules } from './sync/local-modules.ts'
import { LOADED_BY_SALT, type SyncedKind, type SyncedModule, shownPath } from './sync/synced-modules.ts'

export interface ExtensionOptions {
  /** Where `syncExtensions` put the files. */
  readonly folder: string
  readonly log: Logger
  /** What a Python module's `__virtual__` sees. Called only once a module is looked for. */
  context(): Context
}

/** What the layer above supplies, since it knows the state system. */
interface ExtensionHost {
  readonly builtIns: readonly Provider<ExecutionFunction>[]
  /** What scripts get from `import … from 'brine-cm'`. */
  importPublicApi(): Promise<object>
}

/** How the modules of one kind become definitions, in each language. */
interface Adapter<T extends Declaration> {
  fromScript(loader: ScriptLoader, module: SyncedModule): T[]
  fromPython?(python: PythonModules, declarations: readonly Declaration[]): T[]
}

export interface CustomGrains {
  readonly grains: Dict
  /** One for each file or function that failed, naming the file. */
  readonly faults: string[]
}

/** A grain that waits for ever would keep the minion from starting. */
const GRAINS_DEADLINE_MS = 60_000

type ExternalPillar = (minionId: string, pillar: Dict, config: Value, context: Context) => Promise<Value>

/** The code that was synced from the tree. Nothing is read, and no loader or interpreter starts, until it is needed. */
export class Extensions implements SaltAccess {
  readonly #adapters = new Map<SyncedKind, Adapter<Declaration>>()
  readonly runners = this.provider('runners', functionAdapter('runners'))
  readonly engines = this.provider('engines', { ...functionAdapter('engines'), fromScript: () => [] })
  readonly functions = this.provider('modules', functionAdapter('modules'))
  readonly saltFunctions = saltFunctions('modules', this)

  readonly #listings = new Map<SyncedKind, Promise<SyncedModule[]>>()
  readonly #native: Catalog<ExecutionFunction>
  readonly #outsidePlainPython: Catalog<ExecutionFunction>
  #folder: string
  #scripts: Promise<ScriptLoader> | undefined
  #python: Promise<Interpreters> | undefined

  constructor(
    private readonly options: ExtensionOptions,
    private readonly host: ExtensionHost,
  ) {
    this.#folder = options.folder
    const { fromScript } = functionAdapter('modules')
    this.#native = new Catalog([...host.builtIns, this.provider('modules', { fromScript })])
    const inSaltsPython = {
      moduleNames: () => [],
      load: async (module: string) => {
        const python = await this.interpreters()
        return (await python.forModule('modules', module)) === python.plain ? [] : this.functions.load(module)
      },
    }
    const native = {
      moduleNames: () => this.#native.moduleNames(),
      load: (name: string) => this.#native.inModule(name),
    }
    this.#outsidePlainPython = new Catalog([native, inSaltsPython], this.saltFunctions)
  }

  /** A file that fails to load is logged and passed over, so that it cannot take a built-in module down with it. */
  provider<T extends Declaration>(kind: SyncedKind, adapter: Adapter<T>): Provider<T> {
    const refusals = new Map<string, string | undefined>()
    this.#adapters.set(kind, adapter)
    return {
      moduleNames: async () => (await this.#modules(kind)).flatMap(({ names }) => names),
      whyMissing: (name) => refusals.get(name),
      load: async (name) => {
        const modules = await this.#modulesNamed(kind, name)
        const inPython = modules.filter(({ language }) => language === 'python')
        // One request covers all the Python files, which settle among themselves which of them takes the name.
        const attempts = [...modules.filter((module) => !inPython.includes(module)), ...inPython.slice(0, 1)]
        const loaded = await Promise.all(attempts.map((module) => this.#load(kind, name, module, adapter)))
        refusals.set(name, loaded.find(({ refusal }) => refusal !== undefined)?.refusal)
        return loaded.flatMap(({ definitions }) => definitions)
      },
    }
  }

  readonly runPython: Environment['runPython'] = async (render, context) => {
    const { renderer, argline, file, source, variables, files } = render
    context.environment.noteImpure?.(renderer === 'py' ? `the Python file ${file}` : `the ${renderer} file ${file}`)
    const interpreters = await this.interpreters()
    if (renderer === 'py')
      return (await interpreters.forSource(str(source))).request('render', { file, source, variables }, { context })
    const [operation, details] = argline === undefined ? ['render_template', {}] : ['render_stage', { argline, file }]
    return interpreters
      .library()
      .request(operation, { renderer, source, variables, ...details }, { context, files })
      .catch((error: unknown) => {
        throw new SourceError('failed', `${renderer}: ${messageOf(error)}`, { file, line: 1 })
      })
  }

  /** The grains that `_grains` adds to `core`. */
  async grains(core: Dict, opts: Dict): Promise<CustomGrains> {
    const custom: CustomGrains = { grains: new Dict(), faults: [] }
    for (const module of await this.#modules('grains')) {
      try {
        for (const collect of await this.#grainFunctions(module))
          custom.grains.update(await inTime(collect(this.#grainContext(core.copy().update(custom.grains), opts))))
      } catch (error) {
        custom.faults.push(describeFault(module, error))
      }
    }
    return custom
  }

  /** Loads every module of these kinds, and says why each that fails does. To decline in `__virtual__` is no failure. */
  async faults(kinds: readonly SyncedKind[]): Promise<string[]> {
    const faults: string[] = []
    for (const kind of kinds.filter((each) => !LOADED_BY_SALT.includes(each))) {
      // A file of this host's own is no fault of the tree's.
      for (const module of (await this.#modules(kind)).filter(({ path }) => !isAbsolute(path))) {
        await this.#check(kind, module).catch((error: unknown) => faults.push(describeFault(module, error)))
      }
    }
    return faults
  }

  /** The module of `_pillar`, or else of Salt, that an entry of `ext_pillar` names. */
  async externalPillar(name: string): Promise<ExternalPillar | undefined> {
    const modules = await this.#modulesNamed('pillar', name)
    const script = modules.find(({ language }) => language === 'javascript')
    if (script !== undefined) {
      const loader = await this.#scriptLoader()
      const exported = loader.load(script.path).get('extPillar')
      if (typeof exported !== 'function') return undefined
      return (...args) => loader.guard(async () => fromPlain(await exported(...args)))
    }
    if (modules.length === 0 && this.#saltPython() === undefined) return undefined
    return async (minion, pillar, config, context) => {
      const details = { module: name, minion, pillar, config }
      if (modules.length > 0)
        return (await (await this.interpreters()).forModule('pillar', name)).request('ext_pillar', details, { context })
      const { SaltHost } = await import('./salt-host.ts')
      return SaltHost.for(context.opts, name, this.#folder).request(context, 'ext_pillar', details)
    }
  }

  context(): Context {
    return this.options.context()
  }

  interpreters(): Promise<Interpreters> {
    const candidates = async (kind: SyncedKind, name: string) =>
      (await this.#modulesNamed(kind, name)).filter(({ language }) => language === 'python').map(({ path }) => path)
    this.#python ??= import('./bridge/interpreters.ts').then(
      ({ Interpreters }) =>
        new Interpreters({
          folder: () => this.#folder,
          context: () => this.options.context(),
          saltPython: () => this.#saltPython(),
          native: this.#native,
          outsidePlainPython: this.#outsidePlainPython,
          candidates,
        }),
    )
    return this.#python
  }

  /** Forgets what was loaded, and loads from `folder` from now on. Calls that are under way finish on the old code. */
  reload(folder = this.#folder): void {
    this.#folder = folder
    this.#listings.clear()
    this.#native.reload()
    this.#outsidePlainPython.reload()
    this.#scripts = undefined
    void this.#python?.then((python) => python.reload())
  }

  async close(): Promise<void> {
    await (await this.#python)?.close()
  }

  async #load<T extends Declaration>(
    kind: SyncedKind,
    name: string,
    module: SyncedModule,
    { fromScript, fromPython }: Adapter<T>,
  ): Promise<{ definitions: T[]; refusal?: string }> {
    try {
      if (module.language === 'javascript') return { definitions: fromScript(await this.#scriptLoader(), module) }
      if (fromPython === undefined) return { definitions: [] }
      const python = await (await this.interpreters()).forModule(kind, name)
      const { declarations, refusal } = await python.describe(kind, name, { context: this.options.context() })
      return { definitions: fromPython(python, declarations), refusal }
    } catch (error) {
      this.options.log.error(`cannot load ${shownPath(module)}: ${describeError(error)}`)
      return { definitions: [], refusal: describeError(error) }
    }
  }

  async #check(kind: SyncedKind, module: SyncedModule): Promise<void> {
    if (module.language === 'python') {
      const python = await (await this.interpreters()).forFiles([module.path])
      await python.request('check', { kind, file: module.path }, { context: this.options.context() })
      return
    }
    const loader = await this.#scriptLoader()
    loader.load(module.path)
    this.#adapters.get(kind)?.fromScript(loader, module)
  }

  async #grainFunctions({ path, language }: SyncedModule): Promise<((context: Context) => Promise<Dict>)[]> {
    if (language === 'python') {
      const python = await (await this.interpreters()).forFiles([path])
      return [async (context) => grainsIn(await python.request('grains', { file: path }, { context }), 'it')]
    }
    const loader = await this.#scriptLoader()
    return [...loader.load(path)].flatMap(([name, exported]) => {
      if (typeof exported !== 'function') return []
      return (context: Context) =>
        loader.guard(async () => grainsIn(fromPlain(await exported(context.grains, context)), `${name}()`))
    })
  }

  /** Grains come before sign-in, so there is no pillar and no tree yet. */
  #grainContext(grains: Dict, opts: Dict): Context {
    return new Context({
      grains,
      opts,
      saltenv: 'base',
      files: NO_FILES,
      functions: this.#native,
      states: new Catalog([]),
      log: this.options.log,
      pillar: () => new Dict(),
      runPython: this.runPython,
    })
  }

  #modules(kind: SyncedKind): Promise<SyncedModule[]> {
    return remember(this.#listings, kind, () => listModules(this.#folder, kind, this.options.context().opts))
  }

  async #modulesNamed(kind: SyncedKind, name: string): Promise<SyncedModule[]> {
    return (await this.#modules(kind)).filter(({ names }) => names.includes(name))
  }

  #scriptLoader(): Promise<ScriptLoader> {
    this.#scripts ??= Promise.all([import('./javascript/script-loader.ts'), this.host.importPublicApi()]).then(
      ([{ ScriptLoader }, publicApi]) => new ScriptLoader(this.#folder, publicApi),
    )
    return this.#scripts
  }

  #saltPython(): string | undefined {
    return saltPythonOf(this.options.context().opts)
  }
}

/** None, False or anything empty adds no grains. */
function grainsIn(returned: Value, source: string): Dict {
  if (returned instanceof Dict) return returned
  if (!isTruthy(returned)) return new Dict()
  throw new BrineError('invalid', `${source} must return a dict of grains (got ${typeName(returned)})`)
}

function inTime<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const late = new BrineError('limit', `it gave no grains within ${GRAINS_DEADLINE_MS / 1000} s`)
    const timer = setTimeout(reject, GRAINS_DEADLINE_MS, late)
    work.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}

function describeFault(module: SyncedModule, error: unknown): string {
  const cause = describeError(error)
  return cause.startsWith(shownPath(module)) ? cause : `${shownPath(module)}: ${cause}`
}

function functionAdapter(kind: SyncedKind): Adapter<ExecutionFunction> {
  return {
    fromScript: (loader, module) =>
      exportedDefinitions<ExecutionFunction>(loader, module, 'run').map((definition) => ({
        ...definition,
        effect: definition.effect === 'pure' || definition.effect === 'reads' ? definition.effect : 'writes',
        run: (args, context) => loader.guard(() => definition.run(args, context)),
      })),
    fromPython: (python, declarations) => declarations.map((declaration) => python.toFunction(kind, declaration)),
  }
}
