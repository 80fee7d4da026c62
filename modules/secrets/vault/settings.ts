import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isMasterless } from '../../../shared/config/minion-options.ts'
import {
  dict,
  either,
  flag,
  integer,
  nonEmptyText,
  oneOf,
  oneOrMore,
  readAs,
  text,
  type ValueType,
} from '../../../shared/data/params/types.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'

export interface VaultServer {
  readonly url: string
  readonly namespace?: string
  /** Whether to check the server's certificate, or the file of authorities to check it against. */
  readonly verify?: boolean | string
}

export type VaultLogin =
  | { readonly method: 'token'; readonly token: string }
  | { readonly method: 'approle'; readonly mount: string; readonly roleId: string; readonly secretId?: string }

/** How long and how often a minion's token may be used. Zero uses is no limit. */
export interface TokenLimits {
  readonly ttl?: string
  readonly uses?: number
}

/**
 * The option `vault`, in the shape of Salt 3006 or in that of later releases. Each part is read when it is needed, since
 * a minion whose tokens come from its master has few of them or none.
 */
export class VaultSettings {
  readonly #given: Dict

  constructor(private readonly opts: Dict) {
    this.#given = readAs(dict, opts.get('vault') ?? new Dict(), "option 'vault'")
  }

  /** Whether this machine reads secrets with the credentials in its own configuration, and not with an issued token. */
  get isLocal(): boolean {
    const location = this.#read(oneOf('local', 'master'), 'config_location')
    if (location !== undefined) return location === 'local'
    const { opts } = this
    if (opts.get('__role') !== 'minion') return false
    return isTruthy(opts.get('local')) || isMasterless(opts)
  }

  get server(): VaultServer {
    return {
      url: this.#require('url', 'server:url'),
      namespace: this.#read(text, 'namespace', 'server:namespace'),
      verify: this.verify,
    }
  }

  get verify(): VaultServer['verify'] {
    return this.#read(either(flag, text), 'verify', 'server:verify')
  }

  get login(): VaultLogin {
    const method = this.#read(text, 'auth:method') ?? 'token'
    if (method === 'token') return { method, token: this.#require('auth:token') }
    if (method !== 'approle')
      throw new BrineError('unsupported', `option 'vault:auth:method' must be token or approle (got ${method})`)
    return {
      method,
      mount: this.#read(text, 'auth:approle_mount') ?? 'approle',
      roleId: this.#require('auth:role_id'),
      secretId: this.#read(text, 'auth:secret_id'),
    }
  }

  /** On a master, those of the tokens that it issues. On a minion, those that it asks for. */
  get limits(): TokenLimits {
    return {
      ttl: this.#read(text, 'auth:ttl', 'issue:token:params:explicit_max_ttl'),
      uses: this.#read(integer, 'auth:uses', 'issue:token:params:num_uses'),
    }
  }

  get minionsMaySetLimits(): boolean {
    return this.#read(flag, 'auth:allow_minion_override', 'issue:allow_minion_override_params') ?? false
  }

  get tokenRole(): string | undefined {
    if ((this.#read(text, 'issue:type') ?? 'token') !== 'token')
      throw new BrineError('unsupported', "option 'vault:issue:type' must be token: Brine issues no AppRoles")
    return this.#read(text, 'role_name', 'issue:token:role_name')
  }

  get policyPatterns(): string[] {
    const where = this.#given.get('policies') instanceof Dict ? 'policies:assign' : 'policies'
    const own = this.#given.has('server') ? 'saltstack/{minion}' : 'saltstack/minion/{minion}'
    return this.#read(oneOrMore(text), where) ?? [own, 'saltstack/minions']
  }

  /** How long policies that name pillar are kept, since each look at them compiles it. */
  get policyCacheMs(): number {
    if (!this.policyPatterns.some((pattern) => pattern.includes('{pillar'))) return 0
    return (this.#read(integer, 'policies_cache_time', 'policies:cache_time') ?? 60) * 1000
  }

  get unsealKeys(): string[] {
    return this.#read(oneOrMore(text), 'keys') ?? []
  }

  #read<T>(type: ValueType<T>, ...places: string[]): T | undefined {
    for (const place of places) {
      const value = traverse(this.#given, place) ?? null
      if (value !== null) return readAs(type, value, `option 'vault:${place}'`)
    }
    return undefined
  }

  #require(...places: string[]): string {
    const value = this.#read(nonEmptyText, ...places)
    if (value !== undefined) return value
    throw new BrineError('invalid', `Vault is not configured: option 'vault:${places[0]}' has no value`)
  }
}
