import {
  type Agent,
  EXTENSION_KINDS,
  type ExtensionKind,
  type PillarQuery,
  type Progress,
} from '../../modules/api/agent.ts'
import { Catalog } from '../../modules/api/catalog.ts'
import { Context } from '../../modules/api/context.ts'
import { builtInFunctions } from '../../modules/catalog.ts'
import { pendingSync, syncExtensions } from '../../modules/extensions/sync/sync.ts'
import { syncVersion } from '../../modules/extensions/sync/versions.ts'
import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { STATE_OPTIONS } from '../../shared/config/state-options.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { isCompound } from '../../shared/protocol/compound.ts'
import type { Call, Result } from '../../shared/protocol/job.ts'
import type { Secret } from '../../shared/secrets/forms.ts'
import { secretsUnderKeys } from '../../shared/secrets/secret-keys.ts'
import { Secrets } from '../../shared/secrets/secrets.ts'
import { makePrivateDirectory } from '../../shared/system/files/private-files.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { timeSince, withTracing } from '../../shared/system/log/trace.ts'
import { builtInStates } from '../../states/catalog.ts'
import { stateFunctions } from '../../states/commands/catalog.ts'
import { openExtensions } from '../../states/extensions/open.ts'
import { planFunctions } from '../../states/plan/catalog.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import { incompleteGrains, MinionGrains } from '../grains/minion-grains.ts'
import { executeCompound } from './compound.ts'
import { execute } from './execute.ts'
import { JobCaches } from './job-caches.ts'
import { MaskedProgress } from './masked-progress.ts'
import type { SecretMemory } from './secret-memory.ts'
import type { Upstream } from './upstream.ts'
import { Warnings } from './warnings.ts'

export interface RuntimeSetup {
  readonly config: MinionConfig
  readonly jid: string
  readonly upstream: Upstream
  readonly log: Logger
  /** Collected afresh if left out. */
  readonly grains?: Dict
}

/** All that one job runs in, whether the daemon started it or `brine-call` did. */
export class Runtime implements Agent {
  readonly context: Context
  readonly jid: string
  readonly dataDirectory: string
  readonly #extensions: ReturnType<typeof openExtensions>
  readonly secrets: Secrets
  readonly #memory: SecretMemory | undefined
  /** A new minion may get a job while its daemon still waits for pillar. */
  readonly #isAheadOfFirstPillar: boolean
  readonly #caches: JobCaches | undefined
  readonly #progress: MaskedProgress
  readonly #warnings = new Warnings()
  readonly #grains: MinionGrains
  #grainsSettled: Promise<boolean> | undefined
  /** Whether a sync has changed any code since the grains were collected. */
  #grainsOutdated = false
  #codeFolder: string
  #pillar: MaybePromise<Dict> | undefined
  #hasAskedForPillar = false

  static async open(setup: RuntimeSetup): Promise<Runtime> {
    await makePrivateDirectory(setup.config.paths.data)
    const runtime = new Runtime(setup)
    runtime.context.grains.update(setup.grains ?? (await runtime.#collectGrains()))
    runtime.secrets.addUnderKeys(runtime.context.grains)
    return runtime
  }

  private constructor(private readonly setup: RuntimeSetup) {
    const { config, upstream } = setup
    this.#memory = upstream.secretMemory?.(setup.log)
    this.#isAheadOfFirstPillar = config.options.pillar_at_start && this.#memory?.isBlank === true
    this.secrets = new Secrets(config.options.secret_keys).add(this.#memory?.recall() ?? [])
    this.#progress = new MaskedProgress(this.secrets, (progress) => upstream.report(progress))
    const log = this.secrets.maskLog(this.#warnings.noting(setup.log))
    this.#grains = new MinionGrains(config, (core, opts) => this.#extensions.grains(core, opts), log)
    this.#caches = config.options.render_cache ? new JobCaches(config) : undefined
    this.jid = setup.jid
    this.dataDirectory = config.paths.data
    this.#codeFolder = config.paths.extensions
    this.#extensions = openExtensions({ folder: config.paths.extensions, log, context: () => this.context })
    this.context = new Context({
      grains: new Dict(),
      opts: config.opts,
      saltenv: config.options.saltenv ?? 'base',
      files: upstream.files,
      functions: new Catalog(
        [...builtInFunctions, stateFunctions, planFunctions, this.#extensions.functions],
        this.#extensions.saltFunctions,
      ),
      states: new Catalog([...builtInStates, this.#extensions.states], this.#extensions.saltStates),
      log,
      agent: this,
      fleet: upstream.fleet?.(this.secrets),
      secrets: this.secrets,
      noteSecret: (secret) => this.#addSecrets([secret]),
      pillar: () => this.#jobPillar(),
      runPython: this.#extensions.runPython,
      renderMemory: this.#caches?.renders,
    })
  }

  execute(call: Call): Promise<Result> {
    const run = (one: Call) => execute(one, this.context, new Catalog([...builtInFunctions, stateFunctions]))
    return withTracing(this.context.log, 'full', () => (isCompound(call.fun) ? executeCompound(call, run) : run(call)))
  }

  async fetchPillar(query: PillarQuery): Promise<Dict> {
    this.#hasAskedForPillar = true
    const { added, faults } = this.#grains.last()
    if (added === undefined && faults.length > 0) throw incompleteGrains(faults)
    const { opts } = this.context
    const configured = (name: string): string | undefined => {
      const value = opts.get(name)
      return typeof value === 'string' ? value : undefined
    }
    const { saltenv = configured('saltenv'), pillarenv = configured('pillarenv'), refresh } = query
    const startedAt = performance.now()
    const pillar = await this.setup.upstream.fetchPillar(
      { saltenv, pillarenv, refresh },
      this.context,
      this.#caches?.pillar,
    )
    this.#addSecrets(secretsUnderKeys(pillar, this.secrets.keys))
    this.context.log.debug(() => `got the pillar, with ${pillar.size} keys, in ${timeSince(startedAt)}`)
    // Before any of them can reach a file.
    await this.#memory?.savePillar()
    return pillar
  }

  async fetchTops(): Promise<ReadonlyMap<string, readonly string[]>> {
    const { opts, grains } = this.context
    const assigned = opts.get('has_master_tops') === true ? await this.setup.upstream.fetchTops?.(grains) : undefined
    return assigned ?? new Map()
  }

  pendingSync(kinds: readonly ExtensionKind[], saltenvs?: readonly string[]): Promise<Map<ExtensionKind, string[]>> {
    return pendingSync(this.context.files, this.setup.config.paths.extensions, kinds, saltenvs)
  }

  async learnSecrets(): Promise<void> {
    const isRemembered = this.#memory !== undefined && !this.#isAheadOfFirstPillar
    if (isRemembered || this.#hasAskedForPillar) return
    // A broken pillar must not fail the calls that are needed to mend it.
    await this.fetchPillar({}).catch((error: unknown) =>
      this.context.log.info(`the pillar's secrets are not masked: ${describeError(error)}`),
    )
  }

  async syncExtensions(
    kinds: readonly ExtensionKind[],
    saltenvs?: readonly string[],
  ): Promise<Map<ExtensionKind, string[]>> {
    const { files, environment } = this.context
    const { extensions, extensionVersions: versions } = this.setup.config.paths
    const { changed, modified, digest } = await syncExtensions(files, extensions, kinds, saltenvs)
    // A run that syncs everything, as a highstate does, has all its code from its own revision.
    const isWhole = EXTENSION_KINDS.every((kind) => kinds.includes(kind))
    const folder = isWhole ? await syncVersion(files, { versions, digest }, kinds, saltenvs) : extensions
    if (kinds.includes('grains')) this.#grains.noteSync(saltenvs ?? (await files.environments()))
    if (modified) {
      this.#grainsOutdated = true
      this.#grainsSettled = undefined
    }
    if (modified || folder !== this.#codeFolder) {
      this.#codeFolder = folder
      this.#extensions.reload(folder)
      environment.functions.reload()
      environment.states.reload()
    }
    return changed
  }

  async refreshGrains(): Promise<void> {
    const { grains: fresh, faults } = await this.#grains.collect()
    if (faults.length > 0) throw incompleteGrains(faults)
    this.#grainsOutdated = false
    const { grains } = this.context
    grains.clear()
    grains.update(fresh)
    await this.setup.upstream.grainsChanged(grains)
  }

  settleGrains(): Promise<boolean> {
    this.#grainsSettled ??= this.#settleGrains()
    return this.#grainsSettled
  }

  loadFaults(kinds: readonly ExtensionKind[]): Promise<string[]> {
    return this.#extensions.faults(kinds)
  }

  /** What the job has logged as a warning or an error, for its caller, who does not see this host's log. */
  get warnings(): string[] {
    return this.#warnings.all().map((warning) => this.secrets.maskText(warning))
  }

  async editStaticGrains(edit: (grains: Dict) => void): Promise<void> {
    await this.#grains.editStatic(edit)
    await this.refreshGrains()
  }

  report(progress: Progress): void {
    this.#progress.report(progress)
  }

  /** Lets go of output that was held back because it might have begun a secret. */
  flushProgress(): void {
    this.#progress.flush()
  }

  async close(): Promise<void> {
    this.#caches?.save(this.context.log)
    await Promise.all([this.#extensions.close(), this.#memory?.save()])
  }

  /** Secrets in a job's arguments do not come this way, so no caller can choose what later jobs hide. */
  #addSecrets(secrets: readonly Secret[]): void {
    this.secrets.add(secrets)
    this.#memory?.note(secrets)
  }

  /** A fault stops no job here: the minion must stay within reach, so that it can be mended. */
  async #collectGrains(): Promise<Dict> {
    const { grains, faults } = await this.#grains.collect()
    for (const fault of faults) this.context.log.error(`cannot collect grains: ${fault}`)
    return grains
  }

  async #settleGrains(): Promise<boolean> {
    const { grains, opts, files } = this.context
    const last = this.#grains.last()
    const mayBeMended = last.faults.some((fault) => fault.startsWith('_grains/')) && !this.#grainsOutdated
    if (mayBeMended && readOptions(STATE_OPTIONS, opts).autoload_dynamic_modules) {
      const remaining = (await files.environments()).filter((saltenv) => last.saltenvs.includes(saltenv))
      await this.syncExtensions(['grains', 'utils'], remaining.length > 0 ? remaining : [this.context.saltenv])
    }
    if (last.faults.length === 0 && !this.#grainsOutdated && !this.#grains.areBehind(grains, last)) return false
    await this.refreshGrains()
    return true
  }

  #jobPillar(): MaybePromise<Dict> {
    this.#pillar ??= this.fetchPillar({}).then((pillar) => {
      this.#pillar = pillar
      return pillar
    })
    return this.#pillar
  }
}
