import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { CustomGrains } from '../../modules/extensions/extensions.ts'
import { collectCoreGrains } from '../../modules/grains/collect.ts'
import {
  BrineError,
  describeError,
  ifPresent,
  isExpected,
  unlessRefused,
} from '../../shared/base/errors/brine-error.ts'
import { readTrustedYaml } from '../../shared/config/config-files.ts'
import { dict, listOf, text } from '../../shared/data/params/types.ts'
import { decodeDict, encodeValue } from '../../shared/data/values/codec.ts'
import { equals } from '../../shared/data/values/compare.ts'
import { deepCopy } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { sameBytes } from '../../shared/system/crypto/keys.ts'
import { waitForLock } from '../../shared/system/files/lock.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionConfig } from '../config/minion-config.ts'

/** What the last collection on this host found, whichever process made it. */
interface LastCollection {
  /** The grains of `_grains` and of the `grains` file, from the last time that none of them failed. */
  readonly added?: Dict
  readonly faults: readonly string[]
  /** Where `_grains` was synced from, and so where a mended module is to be found. */
  readonly saltenvs: readonly string[]
}

export interface Collected {
  readonly grains: Dict
  /** Each names a file. If there are any, `grains` has what was last collected whole in place of a part. */
  readonly faults: readonly string[]
}

/** Core grains, then those from `_grains`, then the `grains` file, then the configuration's: the later wins. */
export class MinionGrains {
  readonly #path: string
  #saltenvs: readonly string[] | undefined

  constructor(
    private readonly config: MinionConfig,
    private readonly custom: (core: Dict, opts: Dict) => Promise<CustomGrains>,
    private readonly log: Logger,
  ) {
    this.#path = join(config.paths.data, 'grains-v1')
  }

  async collect(): Promise<Collected> {
    const { id, opts, options, paths } = this.config
    const core = (await collectCoreGrains(opts)).set('id', id)
    const { grains: found, faults } = await this.custom(core, opts)
    try {
      found.update(readTrustedYaml(paths.staticGrains))
    } catch (error) {
      if (!isExpected(error)) throw error
      faults.push(describeError(error))
    }
    const last = this.last()
    const added = faults.length === 0 ? found : last.added
    await this.#save({ added, faults, saltenvs: this.#saltenvs ?? last.saltenvs })
    return {
      grains: core
        .update(added ?? found)
        .update(deepCopy(options.grains))
        .set('id', id),
      faults,
    }
  }

  last(): LastCollection {
    const bytes = ifPresent(() => readFileSync(this.#path))
    const saved = (bytes && unlessRefused(() => decodeDict(bytes))) ?? new Dict()
    const texts = (key: string): string[] => listOf(text).read(saved.get(key) ?? []) ?? []
    return { added: dict.read(saved.get('added') ?? null), faults: texts('faults'), saltenvs: texts('saltenvs') }
  }

  /** Whether `grains`, which a daemon has kept, lack what another process such as `brine-call` has collected since. */
  areBehind(grains: Dict, { added = new Dict() }: LastCollection): boolean {
    const isOverridden = (key: Value): boolean => key === 'id' || this.config.options.grains.has(key)
    return [...added].some(([key, value]) => !isOverridden(key) && !equals(grains.get(key) ?? null, value))
  }

  noteSync(saltenvs: readonly string[]): void {
    this.#saltenvs = saltenvs
  }

  async editStatic(edit: (grains: Dict) => void): Promise<void> {
    const { paths } = this.config
    const { dumpYaml } = await import('../../shared/data/yaml/dump.ts')
    const lock = await waitForLock(join(paths.data, 'grains.lock'))
    try {
      const grains = readTrustedYaml(paths.staticGrains)
      edit(grains)
      await makePrivateDirectory(dirname(paths.staticGrains))
      await writePrivateFile(paths.staticGrains, dumpYaml(grains, { flowStyle: false }))
    } finally {
      await lock.release()
    }
  }

  async #save({ added, faults, saltenvs }: LastCollection): Promise<void> {
    const bytes = encodeValue(Dict.of({ added, faults: [...faults], saltenvs: [...saltenvs] }))
    const saved = ifPresent(() => readFileSync(this.#path))
    const isKnown = saved === undefined ? faults.length === 0 && added?.size === 0 : sameBytes(saved, bytes)
    if (isKnown) return
    await writePrivateFile(this.#path, bytes).catch((error: unknown) => {
      // Later jobs could not tell that their grains are partial.
      if (faults.length > 0) throw incompleteGrains([...faults, describeError(error)])
      this.log.warning(`cannot keep a copy of the grains: ${describeError(error)}`)
    })
  }
}

export function incompleteGrains(faults: readonly string[]): BrineError {
  return new BrineError(
    'failed',
    ['Some grains cannot be collected, and no state runs until they can:', ...faults].join('\n'),
  )
}
