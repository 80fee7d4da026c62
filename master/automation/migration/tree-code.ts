import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { resolve } from 'node:path'
import { z } from 'zod'
import type { Provider } from '../../../modules/api/catalog.ts'
import type { Declaration, ExecutionFunction } from '../../../modules/api/function.ts'
import { listModules } from '../../../modules/extensions/sync/local-modules.ts'
import type { SyncedKind, SyncedModule } from '../../../modules/extensions/sync/synced-modules.ts'
import { BrineError, isExpected } from '../../../shared/base/errors/brine-error.ts'
import { keywords, rest } from '../../../shared/data/params/params.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import type { StateFunction } from '../../../states/api/state.ts'

const SURVEY_TIMEOUT_MS = 120_000
const ANY_ARGUMENTS = { args: rest(''), kwargs: keywords('') }

const SURVEY = z.array(
  z.object({
    functions: z.array(z.string()),
    /** What it imports, outside any `try`, that is not there. */
    missing: z.array(z.string()),
    fault: z.object({ message: z.string(), line: z.number() }).optional(),
  }),
)

type Surveyed = z.infer<typeof SURVEY>[number]

export interface PythonFile extends SyncedModule, Surveyed {
  readonly kind: SyncedKind
  readonly text: string
}

/** A tree's Python modules, known from their text alone. */
export class TreeCode {
  /** `folder` is where they were synced to, and `opts` may name more. Of `pythons`, the first that starts does the reading. */
  static async read(
    folder: string,
    kinds: readonly SyncedKind[],
    pythons: readonly string[],
    opts = new Dict(),
  ): Promise<TreeCode> {
    const modules: (SyncedModule & { kind: SyncedKind })[] = []
    for (const kind of kinds)
      for (const module of await listModules(folder, kind, opts))
        if (module.language === 'python') modules.push({ ...module, kind })
    const found = await survey(pythons, folder, modules)
    const files = modules.map(async (module, index) => ({
      ...module,
      functions: [],
      missing: [],
      ...found[index],
      text: await readFile(resolve(folder, module.path), 'utf8'),
    }))
    return new TreeCode(folder, await Promise.all(files))
  }

  private constructor(
    readonly folder: string,
    readonly files: readonly PythonFile[],
  ) {}

  /** Functions that take any arguments, and that must be put through `withoutEffects`. */
  functions(kind: SyncedKind, used?: Set<PythonFile>): Provider<ExecutionFunction> {
    return this.#provider(kind, used, (declaration) => ({ ...declaration, effect: 'writes', run: notRun }))
  }

  states(used?: Set<PythonFile>): Provider<StateFunction> {
    return this.#provider('states', used, (declaration) => ({ ...declaration, run: notRun, react: notRun }))
  }

  /** The packages that a file imports and this interpreter lacks. */
  async missingUnder(python: string, file: PythonFile): Promise<string[]> {
    return (await survey([python], this.folder, [file])).flatMap(({ missing }) => missing)
  }

  #provider<T extends Declaration>(
    kind: SyncedKind,
    used: Set<PythonFile> | undefined,
    define: (declaration: Declaration) => T,
  ): Provider<T> {
    const ofKind = this.files.filter((file) => file.kind === kind)
    return {
      moduleNames: () => ofKind.flatMap(({ names }) => names),
      load: async (module) =>
        ofKind
          .filter(({ names }) => names.includes(module))
          .flatMap((file) => {
            used?.add(file)
            return file.functions.map((fun) => define({ name: `${module}.${fun}`, summary: '', params: ANY_ARGUMENTS }))
          }),
    }
  }
}

function notRun(): never {
  throw new BrineError('unavailable', "this check does not run the tree's Python")
}

async function survey(
  pythons: readonly string[],
  folder: string,
  modules: readonly SyncedModule[],
): Promise<Surveyed[]> {
  if (modules.length === 0) return []
  const script = createRequire(import.meta.url).resolve('#python/survey.py')
  const reasons: string[] = []
  for (const python of pythons) {
    try {
      const argv = [python, '-B', script, folder, ...modules.map(({ path }) => path)] as const
      const { status, stdout, stderr } = await runProgram(argv, { cwd: '/', timeoutMs: SURVEY_TIMEOUT_MS })
      if (status === 0) return SURVEY.parse(JSON.parse(stdout.toString()))
      reasons.push(`${python}: ${stderr.toString().trim().split('\n').at(-1)}`)
    } catch (error) {
      if (!isExpected(error)) throw error
      reasons.push(error.message)
    }
  }
  throw new BrineError('failed', `the tree has Python modules, and no Python can read them: ${reasons.join('; ')}`)
}
