import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ifPresent, messageOf } from '../../shared/base/errors/brine-error.ts'
import { pack, unpack } from '../../shared/protocol/frames.ts'
import { asLatin1, type Secret } from '../../shared/secrets/forms.ts'
import { Secrets } from '../../shared/secrets/secrets.ts'
import { parseKey } from '../../shared/system/crypto/keys.ts'
import { keyPaths } from '../../shared/system/crypto/minion-keys.ts'
import { Vault } from '../../shared/system/crypto/vault.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'
import { readTrustedText } from '../../shared/system/files/trusted.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionConfig } from '../config/minion-config.ts'

const DAY_MS = 86_400_000
const KEEP_DAYS = 30
const KEEP_BYTES = 4 * 2 ** 20

/** Each secret's bytes, with the day on which a job last met it. */
type LastSeen = Map<string, number>

interface Stored {
  /** What was secret under one of these `secret_keys` need not be once it is gone. As JSON. */
  readonly keys: string
  readonly sightings: [string, number][]
}

/**
 * The secrets that earlier jobs met, encrypted. With them a job that asks for no pillar is masked at no cost to the
 * master, and so is a value that has just been rotated out.
 */
export class SecretMemory {
  readonly #unsaved = new Set<Secret>()

  /** Under the minion's own key, since whoever has that can ask the master for pillar anyway. */
  static of({ options, paths }: MinionConfig, log: Logger): SecretMemory {
    const { key } = keyPaths(options.pki_dir)
    const vault = () => new Vault(parseKey('secret', readTrustedText(key) ?? '', key), 'minion')
    return new SecretMemory(join(paths.data, 'secrets.v1'), vault, options.secret_keys, log)
  }

  constructor(
    private readonly path: string,
    private readonly vault: () => Vault,
    private readonly secretKeys: readonly string[],
    private readonly log: Logger,
  ) {}

  /** True until a first pillar has been saved, even one without secrets. */
  get isBlank(): boolean {
    return !existsSync(this.path)
  }

  recall(): Secret[] {
    return Array.from(this.#read().keys(), (secret) => Buffer.from(secret, 'latin1'))
  }

  note(secrets: Iterable<Secret>): void {
    for (const secret of secrets) this.#unsaved.add(secret)
  }

  /** As `save`, once the secrets of a whole pillar have been noted. */
  savePillar(): Promise<void> {
    return this.isBlank ? this.#write(Date.now()) : this.save()
  }

  async save(now = Date.now()): Promise<void> {
    if (this.#unsaved.size > 0) await this.#write(now)
  }

  /** Writes only if something has changed, which for an unchanging pillar is once a day. A full disk does not stop the job. */
  async #write(now: number): Promise<void> {
    const today = Math.floor(now / DAY_MS)
    const earlier = this.#read()
    const met = Array.from(this.#unsaved, asLatin1)
    this.#unsaved.clear()
    if (met.length > 0 && met.every((secret) => earlier.get(secret) === today)) return
    for (const secret of met) earlier.delete(secret)
    let bytes = 0
    const sightings = [...met.map((secret): [string, number] => [secret, today]), ...earlier].filter(
      ([secret, day]) => {
        if (today - day > KEEP_DAYS || bytes + secret.length > KEEP_BYTES) return false
        bytes += secret.length
        return true
      },
    )
    try {
      await makePrivateDirectory(dirname(this.path))
      await writePrivateFile(
        this.path,
        this.vault().lock(pack({ keys: JSON.stringify(this.secretKeys), sightings } satisfies Stored)),
      )
    } catch (error) {
      this.log.warning(`cannot note this job's secrets, so later jobs may not mask them: ${messageOf(error)}`)
    }
  }

  #read(): LastSeen {
    const locked = ifPresent(() => readFileSync(this.path))
    if (locked === undefined) return new Map()
    try {
      const { keys, sightings } = unpack(this.vault().unlock(locked)) as Stored
      const stillHold = (JSON.parse(keys) as string[]).every((pattern) => this.secretKeys.includes(pattern))
      return new Map(stillHold ? sightings : [])
    } catch {
      this.log.warning(`${this.path} is damaged or was written under another key, so earlier secrets are not masked`)
      return new Map()
    }
  }
}

/** For what the daemon sends by itself, with no job. */
export function rememberedSecrets(config: MinionConfig, log: Logger): Secrets {
  return new Secrets(config.options.secret_keys).add(SecretMemory.of(config, log).recall())
}
