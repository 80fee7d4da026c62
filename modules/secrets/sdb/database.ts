import { randomInt } from 'node:crypto'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isSdbProfile } from '../../../shared/config/sdb-urls.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { anything, integer, nonEmptyText } from '../../../shared/data/params/types.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Secret } from '../../../shared/secrets/forms.ts'
import { secretsIn } from '../../../shared/secrets/stored.ts'
import { ownSession } from '../vault/session.ts'
import { VaultSettings } from '../vault/settings.ts'
import { SecretStore } from '../vault/store.ts'
import { type Driver, openDriver, type SdbHost } from './drivers.ts'

/** The arguments that the `sdb` functions and runners share. */
export const SDB_PARAMS = {
  uri: required(
    anything,
    '`sdb://PROFILE/KEY`, where the profile is an option, or a key of pillar, that has a `driver`.',
  ),
  value: required(anything, 'What to store.'),
  length: defaulted(integer, 8, 'The length of a new value.'),
  chars: defaulted(nonEmptyText, 'abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)', 'What a new value is made of.'),
}

export interface SdbSetup extends SdbHost {
  /** Where profiles are looked for after the configuration. */
  pillar?(): MaybePromise<Dict>
  noteSecret?(secret: Secret): void
}

export interface SdbAddress {
  readonly driver: string
  readonly profile: Dict
  readonly key: string
}

/** Values by their `sdb://` URLs. All that passes through is noted as secret. */
export class Sdb {
  constructor(private readonly setup: SdbSetup) {}

  /** For a runner or a configuration, which use Vault with this machine's own credentials. */
  static own(setup: Omit<SdbSetup, 'vault'>): Sdb {
    let store: SecretStore | undefined
    function vault(): SecretStore {
      store ??= new SecretStore(ownSession(new VaultSettings(setup.opts)), () => {})
      return store
    }
    return new Sdb({ ...setup, vault })
  }

  /** Undefined unless `uri` is an sdb URL whose profile exists. */
  async find(uri: Value): Promise<SdbAddress | undefined> {
    const [, name, key] = (typeof uri === 'string' && /^sdb:\/\/([^/]+)\/(.+)$/s.exec(uri)) || []
    if (name === undefined || key === undefined) return undefined
    const profile = this.setup.opts.get(name) ?? (await this.setup.pillar?.())?.get(name)
    return isSdbProfile(profile) ? { driver: str(profile.get('driver') ?? ''), profile, key } : undefined
  }

  /** Unless `strict`, what is not such a URL is given back, so that a setting may hold either a URL or its value. */
  async get(uri: Value, strict = false): Promise<Value> {
    const address = strict ? await this.#require(uri) : await this.find(uri)
    if (address !== undefined) return this.#noted(await this.#open(address).get(address.key))
    if (typeof uri === 'string' && uri.startsWith('sdb://'))
      this.setup.log.warning(`${uri} is left as it is: it names no sdb profile, or no key`)
    return uri
  }

  async set(uri: Value, value: Value): Promise<Value> {
    this.#noted(value)
    const address = await this.#require(uri)
    const { set = cannot(address, 'store') } = this.#open(address)
    return this.#noted(await set(address.key, value))
  }

  async delete(uri: Value): Promise<Value> {
    const address = await this.#require(uri)
    const { delete: remove = cannot(address, 'delete') } = this.#open(address)
    return remove(address.key)
  }

  async getOrSetRandom(uri: Value, length: number, characters: string): Promise<Value> {
    const stored = await this.get(uri, true)
    if (stored !== null) return stored
    const alphabet = [...characters]
    const value = Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join('')
    await this.set(uri, value)
    return value
  }

  async #require(uri: Value): Promise<SdbAddress> {
    const address = await this.find(uri)
    if (address !== undefined) return address
    throw new BrineError(
      'invalid',
      'the URL must be sdb://PROFILE/KEY, with a profile that is configured and has a driver',
    )
  }

  #open({ driver, profile }: SdbAddress): Driver {
    return openDriver(driver, profile, this.setup)
  }

  #noted(value: Value): Value {
    for (const secret of secretsIn(value)) this.setup.noteSecret?.(secret)
    return value
  }
}

function cannot({ driver }: SdbAddress, act: string): never {
  throw new BrineError('unsupported', `the sdb driver '${driver}' cannot ${act} values`)
}
