import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Secrets } from '../../../shared/secrets/secrets.ts'
import { configuredSecrets } from '../../../shared/secrets/stored.ts'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import type { Pins } from '../../../shared/system/files/pins.ts'
import type { PillarPlace } from '../../../shared/system/git/environments.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { FleetAccess } from '../../api/agent.ts'
import { Catalog } from '../../api/catalog.ts'
import { Context, type Environment } from '../../api/context.ts'
import { builtInFunctions } from '../../catalog.ts'
import type { ExtensionOptions, Extensions } from '../../extensions/extensions.ts'
import { type SaltAccess, saltFunctions } from '../../extensions/salt-fallback.ts'
import { evaluate, type Piece, secretsOf } from '../assemble/layer.ts'
import { type PillarSettings, type Subject, subjectOpts } from '../settings.ts'
import type { Recorder } from './readings.ts'
import { withRunnerCalls } from './runner-calls.ts'
import { mirrorExtensions, watchedCode } from './tree-extensions.ts'
import { WatchedDict } from './watched-dict.ts'
import { watchedPillar, watchedStates } from './watched-git.ts'

export interface PartSetup {
  readonly settings: PillarSettings
  readonly pins: Pins
  readonly subject: Subject
  readonly pillar: readonly Piece[]
  readonly log: Logger
  readonly recorder: Recorder
  /** For `mine.get`, and runners such as `manage.alived`. Missing where there is no master. */
  readonly fleet?: FleetAccess
  /** Only without a master, which keeps whole parts. */
  readonly renderMemory?: Environment['renderMemory']
  noteImpure(cause: string): void
  openExtensions(options: ExtensionOptions): Extensions
  /** Makes the part's context, for a tree that is not to have all that this environment offers. */
  restrict?(environment: Environment): Context
}

/** All that one part can reach. Nothing in it is shared, so whatever a template changes ends with its render. */
export class PartContext {
  readonly context: Context
  readonly pillarTree: FileSource
  /** What gpg decrypted, or came from Vault or sdb, for this part or for the pillar that it can see. */
  readonly decrypted = new Secrets([])
  #extensions: Promise<Extensions> | undefined

  /** `place` is the remote, for a part of a git pillar. */
  constructor(
    readonly setup: PartSetup,
    place?: PillarPlace,
  ) {
    const { pins, recorder, log, noteImpure } = setup
    this.decrypted.add(setup.pillar.flatMap(secretsOf)).add(configuredSecrets(setup.settings.privateOpts))
    this.pillarTree = watchedPillar(pins, recorder, place)
    const { grains, opts, pillar } = watchedData(setup)
    const customFunctions = {
      moduleNames: async () => (await this.extensions()).functions.moduleNames(),
      load: async (module: string) => (await this.extensions()).functions.load(module),
    }
    const salt: SaltAccess = {
      context: () => this.context,
      interpreters: async () => (await this.extensions()).interpreters(),
    }
    const runners = async () => new Catalog([(await this.extensions()).runners], saltFunctions('runners', salt))
    const environment: Environment = {
      grains,
      opts,
      privateOpts: setup.settings.privateOpts,
      saltenv: 'base',
      // As in Salt, `salt://` means the state tree even here. Only imports come from the pillar tree.
      files: watchedStates(pins, recorder).files,
      functions: new Catalog(
        [...builtInFunctions, withRunnerCalls(customFunctions, runners, setup.settings.nodegroups)],
        saltFunctions('modules', salt),
      ),
      states: new Catalog([]),
      log,
      fleet: setup.fleet,
      pillar: () => pillar,
      noteImpure,
      renderMemory: setup.renderMemory,
      noteSecret: (secret) => this.decrypted.add([secret]),
      runPython: async (...call) => (await this.extensions()).runPython(...call),
    }
    this.context = setup.restrict?.(environment) ?? new Context(environment)
  }

  extensions(): Promise<Extensions> {
    const { settings, pins, recorder, log, openExtensions } = this.setup
    this.#extensions ??= mirrorExtensions(settings, watchedCode(pins, recorder)).then((folder) =>
      openExtensions({ folder, log, context: () => this.context }),
    )
    return this.#extensions
  }

  async close(): Promise<void> {
    // If they failed to open, the render has reported that.
    await (await this.#extensions?.catch(() => undefined))?.close()
  }
}

function watchedData({ settings, subject, pillar: pieces, recorder }: PartSetup) {
  const grains = new WatchedDict(
    () => deepCopy(subject.grains),
    (key) => recorder.input('grains', key),
  )
  const pillar = new WatchedDict(
    () => evaluate(pieces),
    (key) => recorder.input('pillar', key),
  )
  pillar.ordered = true
  const varying = subjectOpts(subject)
  const opts = new WatchedDict(
    () =>
      deepCopy(settings.publicOpts)
        .update(varying)
        .set('file_client', 'local')
        .set('grains', grains)
        .set('pillar', pillar),
    (key) => {
      if (key === undefined || varying.has(key)) recorder.input('opts', key)
    },
  )
  return { grains, opts, pillar }
}
