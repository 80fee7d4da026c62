import { join } from 'node:path'
import { Catalog } from '../../../modules/api/catalog.ts'
import { Context } from '../../../modules/api/context.ts'
import { builtInFunctions } from '../../../modules/catalog.ts'
import { type SaltKind, saltFunctions } from '../../../modules/extensions/salt-fallback.ts'
import { collectCoreGrains } from '../../../modules/grains/collect.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { type InspectedConfig, inspectConfig } from '../../../shared/config/load.ts'
import { saltPythonOf } from '../../../shared/config/python-options.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import { RootsSource } from '../../../shared/system/files/roots.ts'
import { readTrustedText } from '../../../shared/system/files/trusted.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { openExtensions, type TreeExtensions } from '../../../states/extensions/open.ts'
import { isSaltState } from '../../../states/run/salt-states.ts'
import type { Gap } from './gaps.ts'

/** `not asked` means that this host has no Salt's Python, and that the name is one that Salt may well have. */
export type Supplied = 'yes' | 'no' | 'not asked' | 'turned off'

type Lack = NonNullable<Gap['lacks']>

/** Salt's folder for each kind, and the function by which a module there shows that it is of that kind. */
const IN_SALT: Readonly<Record<Exclude<Lack['kind'], 'import'>, readonly [SaltKind, suffix: string]>> = {
  state: ['states', ''],
  function: ['modules', ''],
  runner: ['runners', ''],
  beacon: ['beacons', '.beacon'],
  renderer: ['renderers', '.render'],
  returner: ['returners', '.returner'],
  ext_pillar: ['pillar', '.ext_pillar'],
  master_tops: ['tops', '.top'],
  engine: ['engines', '.start'],
  sdb: ['sdb', '.get'],
}

/** The option as Salt's files set it. It names a program, so it counts only if nobody else could have written it. */
export function trustedSaltPython({ files }: InspectedConfig): Value | undefined {
  const isTrusted = (path: string) => unlessRefused(() => readTrustedText(path)) !== undefined
  return files.origins.get('salt_python')?.every(isTrusted) ? files.settings.get('salt_python') : undefined
}

/** Asks Salt's Python for names. It is given none of the tree's code, and none of the installation's options. */
export class SaltSupply {
  readonly python: string | undefined
  readonly #answers = new Map<string, Promise<boolean>>()
  #extensions: Promise<TreeExtensions> | undefined

  constructor(
    /** The value of `salt_python`. */
    private readonly setting: Value,
    private readonly scratch: string,
    /** The state tree, whose renderers, beacons and the like only Salt's Python can load. */
    private readonly tree: FileSource,
  ) {
    this.python = saltPythonOf(Dict.of({ salt_python: setting }))
  }

  async has({ kind, name }: Lack): Promise<Supplied> {
    // Salt's orchestration states work only inside its own master.
    if (kind === 'state' && name.startsWith('salt.')) return 'no'
    if (this.setting === false) return 'turned off'
    if (this.python === undefined) return kind === 'state' && !isSaltState(name) ? 'no' : 'not asked'
    if (kind === 'import') return 'yes'
    const [folder, suffix] = IN_SALT[kind]
    // A driver for the configuration is needed before there is a tree.
    const mayBeInTree = suffix !== '' && kind !== 'sdb'
    if (mayBeInTree && (await this.tree.stat(`_${folder}/${name}.py`, 'base')) !== undefined) return 'yes'
    const asking = remember(this.#answers, `${kind} ${name}`, async () =>
      saltFunctions(folder, await this.#open()).has(name + suffix),
    )
    return (await asking) ? 'yes' : 'no'
  }

  async close(): Promise<void> {
    await (await this.#extensions)?.close()
  }

  #open(): Promise<TreeExtensions> {
    this.#extensions ??= this.#start()
    return this.#extensions
  }

  async #start(): Promise<TreeExtensions> {
    const { scratch } = this
    const { opts } = inspectConfig(
      scratch,
      'minion',
      Dict.of({ id: 'check', root_dir: scratch, salt_python: this.setting }),
    )
    const extensions = openExtensions({ folder: join(scratch, 'none'), log: silentLogger, context: () => context })
    const context: Context = new Context({
      grains: await collectCoreGrains(opts),
      opts,
      saltenv: 'base',
      files: new RootsSource(new Map()),
      functions: new Catalog(builtInFunctions),
      states: new Catalog([]),
      log: silentLogger,
      pillar: () => new Dict(),
      runPython: extensions.runPython,
    })
    return extensions
  }
}
