import { isAbsolute } from 'node:path'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { INSTALL_SALT } from '../../../shared/config/python-options.ts'
import { listOf, readAs, text } from '../../../shared/data/params/types.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Catalog } from '../../api/catalog.ts'
import type { Context } from '../../api/context.ts'
import type { ExecutionFunction } from '../../api/function.ts'
import type { SyncedKind } from '../sync/synced-modules.ts'
import { PythonModules } from './python-modules.ts'
import { PythonProcesses } from './python-process.ts'

interface InterpreterSetup {
  folder(): string
  context(): Context
  saltPython(): string | undefined
  /** Every function that is not written in Python. */
  readonly native: Catalog<ExecutionFunction>
  /** Those, and all that Salt's Python runs. */
  readonly outsidePlainPython: Catalog<ExecutionFunction>
  /** The Python files that may define this module. */
  candidates(kind: SyncedKind, module: string): Promise<string[]>
}

/** What Salt's Python runs: Salt's own modules, and those of the tree that import more than `python3` has. */
interface SaltSide {
  readonly library: PythonModules
  readonly tree: PythonModules
}

/** The two interpreters, `python3` and Salt's, and the choice between them. Each starts with its first request. */
export class Interpreters {
  /** The tree's code under `python3`, with Brine's own `salt` package. */
  readonly plain: PythonModules
  readonly #processes: PythonProcesses[] = []
  readonly #choices = new Map<string, Promise<PythonModules>>()
  #salt: SaltSide | undefined

  constructor(private readonly setup: InterpreterSetup) {
    this.plain = new PythonModules(this.#processesOf(undefined), 'tree', {
      native: setup.native,
      whileLoading: setup.outsidePlainPython,
      hasSalt: false,
      renderText: async (...how) => (await import('../../../shared/templates/render/render.ts')).renderText(...how),
      candidates: async (kind, module) => {
        const isHere = kind === 'utils' || (await this.forModule(kind, module)) === this.plain
        return isHere ? setup.candidates(kind, module) : []
      },
    })
  }

  salt(): SaltSide | undefined {
    const { saltPython, native, candidates } = this.setup
    const program = this.#salt === undefined ? saltPython() : undefined
    if (program !== undefined) {
      const processes = this.#processesOf(program)
      // What loads here never waits for `python3`, which may itself be waiting for that load.
      const index = { native, whileLoading: native, hasSalt: true, candidates }
      this.#salt = {
        library: new PythonModules(processes, 'salt', index),
        tree: new PythonModules(processes, 'tree', index),
      }
    }
    return this.#salt
  }

  /** Salt's own modules. Throws where there is no Salt. */
  library(): PythonModules {
    const salt = this.salt()
    if (salt === undefined) throw new BrineError('unavailable', `this needs Salt's Python: ${INSTALL_SALT}`)
    return salt.library
  }

  async forModule(kind: SyncedKind, module: string): Promise<PythonModules> {
    return this.forFiles(await this.setup.candidates(kind, module))
  }

  async forFiles(files: readonly string[]): Promise<PythonModules> {
    if (files.length === 0 || this.salt() === undefined) return this.plain
    return remember(this.#choices, files.join('\n'), () => this.#choose(files, ''))
  }

  forSource(source: string): Promise<PythonModules> {
    return this.#choose([], source)
  }

  reload(): void {
    this.#choices.clear()
    for (const processes of this.#processes) processes.retire()
  }

  /** Salt's Python reads its packages once, so only a new process sees one that has just been installed. */
  reloadSalt(): void {
    this.#choices.clear()
    for (const processes of this.#processes) if (processes.saltPython !== undefined) processes.retire()
  }

  async close(): Promise<void> {
    await Promise.all(this.#processes.map((processes) => processes.kill()))
  }

  /** It is decided before any code runs, since what has run in part cannot be run again. */
  async #choose(files: readonly string[], source: string): Promise<PythonModules> {
    const salt = this.salt()?.tree
    if (salt === undefined) return this.plain
    // What `module_dirs` and its kin hold is taken to be written like Salt's own modules.
    if (files.some((file) => isAbsolute(file))) return salt
    const ask = async (python: PythonModules, operation: string, details: Record<string, Value>) =>
      readAs(listOf(text), await python.request(operation, details, { context: this.setup.context() }), 'names')
    let missing: string[]
    try {
      missing = await ask(this.plain, 'missing_imports', { files: [...files], source })
    } catch (error) {
      if (!(error instanceof BrineError)) throw error
      // The host has no python3, or one that is too old.
      return salt
    }
    if (missing.length === 0) return this.plain
    if (missing.some((name) => name.startsWith('salt.'))) return salt
    return (await ask(salt, 'importable', { packages: missing })).length > 0 ? salt : this.plain
  }

  #processesOf(saltPython: string | undefined): PythonProcesses {
    const processes = new PythonProcesses(this.setup.folder, saltPython)
    this.#processes.push(processes)
    return processes
  }
}
