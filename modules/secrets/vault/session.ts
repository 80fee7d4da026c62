import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { dict, integer, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { askVault, type VaultRequest } from './request.ts'
import type { VaultLogin, VaultServer, VaultSettings } from './settings.ts'

export interface Token {
  readonly server: VaultServer
  readonly value: string
  /** Zero is no limit, here and for `seconds`. */
  readonly uses: number
  readonly seconds: number
}

interface HeldToken {
  readonly token: Token
  readonly usesLeft: number
  readonly expiresAt: number
}

const EXPIRY_MARGIN_MS = 10_000
/** Vault answers these without counting a use of the token. */
const FREE_PATHS = 'sys/internal/ui/mounts/'

/** Makes requests with a token, and gets another when that one is used up, expires or is revoked. */
export class VaultSession {
  #held: HeldToken | undefined

  constructor(private readonly newToken: () => Promise<Token>) {}

  /** Throws `denied` only if Vault's policies refuse the request, and not if the token itself is bad. */
  async ask(request: VaultRequest): Promise<Dict> {
    const earlier = this.#held !== undefined && this.#held.expiresAt > Date.now() ? this.#held : undefined
    const held = earlier ?? hold(await this.#obtain())
    const usesLeft = held.usesLeft - (request.path.startsWith(FREE_PATHS) ? 0 : 1)
    this.#held = usesLeft > 0 ? { ...held, usesLeft } : undefined
    try {
      return await askVault(held.token.server, request, held.token.value)
    } catch (error) {
      if (!hasCode(error, 'denied')) throw error
      if (earlier !== undefined) {
        this.#held = undefined
        return this.ask(request)
      }
      throw error.message.includes('invalid token') ? new BrineError('failed', error.message) : error
    }
  }

  /** A failure to get a token must not pass for a secret that is missing or forbidden. */
  async #obtain(): Promise<Token> {
    try {
      return await this.newToken()
    } catch (error) {
      if (!hasCode(error, 'denied', 'not_found')) throw error
      throw new BrineError('failed', `cannot get a token for Vault: ${error.message}`)
    }
  }
}

function hold(token: Token): HeldToken {
  const lifeMs = (token.seconds || Number.POSITIVE_INFINITY) * 1000
  return { token, usesLeft: token.uses || Number.POSITIVE_INFINITY, expiresAt: Date.now() + lifeMs - EXPIRY_MARGIN_MS }
}

const ownSessions = new Map<string, VaultSession>()

/** With the credentials of this machine's configuration. It lasts as long as the process, since each login has a lease. */
export function ownSession({ server, login }: VaultSettings): VaultSession {
  return remember(ownSessions, JSON.stringify([server, login]), () => new VaultSession(() => logIn(server, login)))
}

async function logIn(server: VaultServer, login: VaultLogin): Promise<Token> {
  if (login.method === 'token') return { server, value: login.token, uses: 0, seconds: 0 }
  const body = Dict.of({ role_id: login.roleId, secret_id: login.secretId })
  return tokenIn(await askVault(server, { method: 'POST', path: `auth/${login.mount}/login`, body }), server)
}

/** The token in Vault's answer to a login, or to a request for one. */
export function tokenIn(answer: Dict, server: VaultServer): Token {
  const auth = readAs(dict, answer.get('auth') ?? null, "the login in Vault's answer")
  return {
    server,
    value: readAs(text, auth.get('client_token') ?? null, "the token in Vault's answer"),
    uses: readAs(integer, auth.get('num_uses') ?? 0, "the uses in Vault's answer"),
    seconds: readAs(integer, auth.get('lease_duration') ?? 0, "the lease in Vault's answer"),
  }
}
