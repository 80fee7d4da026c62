import { join } from 'node:path'
import type { Agent, PillarQuery } from '../../../modules/api/agent.ts'
import { Catalog, type Provider } from '../../../modules/api/catalog.ts'
import { Context } from '../../../modules/api/context.ts'
import type { Declaration, ExecutionFunction } from '../../../modules/api/function.ts'
import { builtInFunctions } from '../../../modules/catalog.ts'
import { type SaltAccess, saltFunctions } from '../../../modules/extensions/salt-fallback.ts'
import { listSyncedModules, type SyncedKind } from '../../../modules/extensions/sync/synced-modules.ts'
import { collectCoreGrains } from '../../../modules/grains/collect.ts'
import { mirrorExtensions, watchedCode } from '../../../modules/pillar/compile/tree-extensions.ts'
import { type PillarSettings, readPillarSettings } from '../../../modules/pillar/settings.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { nextJid } from '../../../shared/protocol/names.ts'
import type { Secrets } from '../../../shared/secrets/secrets.ts'
import { TreeSource } from '../../../shared/system/git/tree-source.ts'
import { withTracing } from '../../../shared/system/log/trace.ts'
import type { StateFunction } from '../../../states/api/state.ts'
import { builtInStates } from '../../../states/catalog.ts'
import { stateFunctions } from '../../../states/commands/catalog.ts'
import { openExtensions, saltStates, type TreeExtensions } from '../../../states/extensions/open.ts'
import { masterIdOf } from '../../core/config.ts'
import { currentGit } from '../git-snapshot.ts'
import type { RunnerAccess } from '../runner.ts'
import { type ActingCaller, acting, type RunnerCaller } from '../runner.ts'
import { MasterService } from '../scripts/master-service.ts'
import { masterFleetAccess, masterFunctions } from './on-master.ts'

const KINDS = ['modules', 'states', 'renderers', 'runners', 'utils'] as const
const MIRROR = { name: 'runner-extensions', kinds: [...KINDS, 'engines'] } as const

/** Collected once, since the reactor opens a runtime for each event. */
let hostGrains: Promise<Dict> | undefined

/** Calls `work` with a runtime that reads one revision of the trees. `states` are offered beside the built-in ones. */
export async function withRuntime<T>(
  caller: RunnerCaller,
  runners: RunnerAccess,
  work: (runtime: MasterRuntime) => Promise<T>,
  states: readonly Provider<StateFunction>[] = [],
): Promise<T> {
  const id = masterIdOf(caller.config.options)
  hostGrains ??= collectCoreGrains(Dict.of({ id }))
  const runtime = new MasterRuntime(acting(caller), runners, id, deepCopy(await hostGrains), states)
  try {
    return await withTracing(runtime.context.log, 'full', () => work(runtime))
  } catch (error) {
    if (error instanceof Error) error.message = runtime.secrets.maskText(error.message)
    throw error
  } finally {
    await runtime.close()
  }
}

/** The master as a host: what an orchestration, a reaction's template or a custom runner runs in. */
class MasterRuntime implements Agent {
  readonly jid: string
  readonly dataDirectory: string
  readonly context: Context
  readonly secrets: Secrets
  readonly customRunners: Catalog<ExecutionFunction>
  readonly engines: Catalog<ExecutionFunction>
  readonly #settings: PillarSettings
  readonly #files: TreeSource
  #mirrored: Promise<string> | undefined
  #extensions: Promise<TreeExtensions> | undefined

  constructor(
    private readonly caller: ActingCaller,
    runners: RunnerAccess,
    readonly id: string,
    grains: Dict,
    states: readonly Provider<StateFunction>[],
  ) {
    const { config, job, nesting } = caller
    // What the job's runner calls in its turn has an id of its own.
    this.jid = job !== undefined && nesting === 1 ? job.jid : nextJid()
    this.secrets = caller.secrets
    this.#settings = readPillarSettings(config.opts)
    this.#files = new TreeSource(this.#settings, () => currentGit(caller))
    this.dataDirectory = join(config.options.data_dir, 'orchestration')
    const salt: SaltAccess = {
      context: () => this.context,
      interpreters: async () => (await this.#openExtensions()).interpreters(),
    }
    this.customRunners = new Catalog([this.#custom((extensions) => extensions.runners)], saltFunctions('runners', salt))
    this.engines = new Catalog([this.#custom((extensions) => extensions.engines)], saltFunctions('engines', salt))
    const customFunctions = this.#custom((extensions) => extensions.functions)
    const pillar = new Dict()
    // Runs of one orchestration differ in their pillar and may overlap, so one must not answer another's trigger.
    const own = Dict.of({ id, __role: 'master', file_client: 'local', test: false, state_remember_triggers: false })
    this.context = new Context({
      grains,
      opts: deepCopy(this.#settings.publicOpts).update(own),
      privateOpts: config.opts,
      saltenv: 'base',
      files: this.#files,
      functions: new Catalog(
        [...builtInFunctions, stateFunctions, customFunctions, masterFunctions(caller, runners)],
        saltFunctions('modules', salt),
      ),
      states: new Catalog(
        [...builtInStates, ...states, this.#custom((extensions) => extensions.states)],
        saltStates(salt),
      ),
      log: caller.log.child({ jid: this.jid }),
      secrets: this.secrets,
      noteSecret: (secret) => this.secrets.add([secret]),
      agent: this,
      fleet: { ...masterFleetAccess(caller), clients: new MasterService(caller, runners) },
      pillar: () => pillar,
      runPython: async (...call) => (await this.#openExtensions()).runPython(...call),
    })
  }

  async fetchPillar(query: PillarQuery): Promise<Dict> {
    const { compilePillar } = await import('../../../modules/pillar/compile/compile.ts')
    const { grains, log, noteSecret } = this.context.environment
    const fleet = masterFleetAccess(this.caller)
    const opts = this.caller.config.opts.copy().set('id', this.id)
    const revision = await this.#files.revision()
    // A state run begins with its pillar, so its code is copied now, before it can be edited. Its user reports a failure.
    await this.#mirror().catch(() => {})
    const pillar = await compilePillar({ opts, grains, query, revision, log, fleet, noteSecret, openExtensions })
    this.secrets.addUnderKeys(pillar)
    return pillar
  }

  /** Each kind's modules, as `runners.name`. */
  async customModules(): Promise<Map<SyncedKind, string[]>> {
    const folder = await this.#mirror()
    const listed = async (kind: SyncedKind) =>
      [kind, (await listSyncedModules(folder, kind)).map(({ names }) => `${kind}.${names[0]}`)] as const
    return new Map(await Promise.all(KINDS.map(listed)))
  }

  /** Nothing is ever out of date: the tree's code is mirrored when it is first needed. */
  readonly syncExtensions: Agent['syncExtensions'] = async (kinds) => new Map(kinds.map((kind) => [kind, []]))

  async refreshGrains(): Promise<void> {
    this.context.grains.update(await collectCoreGrains(Dict.of({ id: this.id })))
  }

  async editStaticGrains(): Promise<void> {
    throw new BrineError('unsupported', 'the master has no grains to set')
  }

  report(): void {}

  async close(): Promise<void> {
    // If they failed to open, whatever needed them has reported that.
    const extensions = await this.#extensions?.catch(() => undefined)
    await extensions?.close()
  }

  #mirror(): Promise<string> {
    this.#mirrored ??= this.#files
      .revision()
      .then(({ pins }) => mirrorExtensions(this.#settings, watchedCode(pins), MIRROR))
    return this.#mirrored
  }

  #openExtensions(): Promise<TreeExtensions> {
    this.#extensions ??= this.#mirror().then((folder) =>
      openExtensions({ folder, log: this.context.log, context: () => this.context }),
    )
    return this.#extensions
  }

  #custom<T extends Declaration>(pick: (extensions: TreeExtensions) => Provider<T>): Provider<T> {
    let provider: Provider<T> | undefined
    const open = async (): Promise<Provider<T>> => {
      provider = pick(await this.#openExtensions())
      return provider
    }
    return {
      moduleNames: async () => (await open()).moduleNames(),
      load: async (module) => (await open()).load(module),
      whyMissing: (module) => provider?.whyMissing?.(module),
    }
  }
}
