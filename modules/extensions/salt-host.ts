import { join } from 'node:path'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { INSTALL_SALT, saltPythonOf } from '../../shared/config/python-options.ts'
import { dict, readAs } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { Catalog } from '../api/catalog.ts'
import { Context } from '../api/context.ts'
import type { ExecutionFunction } from '../api/function.ts'
import { collectCoreGrains } from '../grains/collect.ts'
import { PythonModules } from './bridge/python-modules.ts'
import { PythonProcesses } from './bridge/python-process.ts'
import { NO_FILES } from './no-files.ts'
import type { SaltKind } from './salt-fallback.ts'

const IDLE_MS = 30_000

const hosts = new Map<string, SaltHost>()

/**
 * Salt's modules for callers that come and go, such as the pillar renders of a fleet. Salt takes most of a second to
 * import, so they share one process, which ends when it has been idle for a while. Each call has a `__context__` of its
 * own, so nothing that a module keeps there passes from one minion to the next.
 */
export class SaltHost {
  readonly #processes: PythonProcesses
  readonly #library: PythonModules
  #idle: NodeJS.Timeout | undefined

  /** `folder` holds the tree's code. Throws where there is no Salt; `subject` says what needed it. */
  static for(opts: Dict, subject: string, folder = syncedFolder(opts)): SaltHost {
    const program = saltPythonOf(opts)
    if (program === undefined) throw new BrineError('unsupported', `${subject} is not built in: ${INSTALL_SALT}`)
    return remember(hosts, [program, folder, opts.get('cachedir')].join('\n'), () => new SaltHost(program, folder))
  }

  private constructor(program: string, folder: string) {
    this.#processes = new PythonProcesses(() => folder, program)
    const none = new Catalog<ExecutionFunction>([])
    const index = { native: none, whileLoading: none, hasSalt: true, candidates: async () => [] }
    this.#library = new PythonModules(this.#processes, 'salt', index)
  }

  async call(context: Context, kind: SaltKind, name: string, args: Value[], kwargs = new Dict()): Promise<Value> {
    const reply = await this.request(context, 'call', { kind, name, args, kwargs })
    return readAs(dict, reply, 'a result').get('value') ?? null
  }

  async defines(context: Context, kind: SaltKind, name: string): Promise<boolean> {
    return (await this.request(context, 'defines', { kind, name })) === true
  }

  async request(context: Context, operation: string, details: Readonly<Record<string, Value>>): Promise<Value> {
    try {
      return await this.#library.request(operation, { isolated: true, ...details }, { context })
    } finally {
      clearTimeout(this.#idle)
      this.#idle = setTimeout(() => this.#processes.retire(), IDLE_MS).unref()
    }
  }

  /** Ends calls that are under way too. The next call starts another process. */
  kill(): Promise<void> {
    return this.#processes.kill()
  }
}

/** A master's `extension_modules`, or else where a minion keeps what it has synced. */
function syncedFolder(opts: Dict): string {
  return str(opts.get('extension_modules') ?? join(str(opts.get('cachedir') ?? ''), 'extensions'))
}

let hostGrains: Promise<Dict> | undefined

/** For a caller that has only a configuration. `__salt__` is then Salt's own throughout. */
export async function bareContext(opts: Dict, log: Logger): Promise<Context> {
  hostGrains ??= collectCoreGrains(Dict.of({ id: opts.get('id') ?? '' }))
  return new Context({
    grains: await hostGrains,
    opts,
    saltenv: 'base',
    files: NO_FILES,
    functions: new Catalog([]),
    states: new Catalog([]),
    log,
    pillar: () => new Dict(),
    runPython: () => Promise.reject(new BrineError('unsupported', 'nothing is rendered here')),
  })
}
