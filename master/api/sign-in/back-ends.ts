import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { ExternalAuth } from '../../control/access/external-auth.ts'
import type { Eauth } from '../../control/access/identity.ts'
import { ldapSettings, oidcSettings } from '../../control/access/sign-in-settings.ts'
import type { Account } from '../../control/users/external-tokens.ts'
import type { MasterOptions } from '../../core/config.ts'
import type { BackEnd, PasswordBackEnd } from './back-end.ts'
import type { OidcBackEnd } from './oidc.ts'

const TITLES = { ldap: 'the LDAP directory', pam: 'PAM', oidc: 'the OpenID provider' }

/** A server hangs up on a long request, which would pass for an outage. */
const MAX_PASSWORD_LENGTH = 4096

type External = keyof typeof TITLES

/** The back ends that `external_auth` names, other than Brine's own. The library of any other is never loaded. */
export class BackEnds {
  readonly #open: { ldap?: PasswordBackEnd; pam?: PasswordBackEnd; oidc?: OidcBackEnd } = {}

  constructor(
    private readonly options: MasterOptions,
    private readonly externalAuth: ExternalAuth,
    private readonly log: Logger,
  ) {}

  /** Throws for a fault in the options. It connects to nothing. */
  async open(): Promise<void> {
    const { options, log } = this
    const { ldap, pam, oidc } = Object.fromEntries(this.externalAuth.tables)
    if (ldap)
      this.#open.ldap = new (await import('./ldap.ts')).LdapBackEnd(ldapSettings(options), ldap.groups.length > 0, log)
    if (pam) this.#open.pam = new (await import('./pam.ts')).PamBackEnd(options, pam.groups)
    if (oidc) this.#open.oidc = new (await import('./oidc.ts')).OidcBackEnd(oidcSettings(options))
  }

  get oidc(): OidcBackEnd | undefined {
    return this.#open.oidc
  }

  async authenticate(eauth: 'ldap' | 'pam', name: string, password: string): Promise<Account | undefined> {
    // No back end is asked: LDAP takes an empty password for an anonymous bind, and PAM would cut one short at a NUL.
    if (name === '' || password === '' || password.includes('\0') || password.length > MAX_PASSWORD_LENGTH)
      return undefined
    return this.#open[eauth]?.authenticate(name, password).catch((error: unknown) => this.#unavailable(eauth, error))
  }

  async recheck(eauth: Eauth, account: Account): Promise<Account | undefined> {
    const backEnd: BackEnd | undefined = eauth === 'brine' ? undefined : this.#open[eauth]
    // Another master of the cluster may have it, so the token must not be revoked.
    if (backEnd === undefined || eauth === 'brine')
      throw new BrineError('denied', `the back end '${eauth}' is not in use on this master`)
    return backEnd.recheck(account).catch((error: unknown) => this.#unavailable(eauth, error))
  }

  /** Anyone may try to sign in, so names of servers go only to the log. */
  #unavailable(eauth: External, error: unknown): never {
    this.log.error(`${TITLES[eauth]} cannot be asked: ${messageOf(error)}`)
    throw new BrineError(
      'unavailable',
      `${TITLES[eauth]} is not available, so its users are refused; see the master's log`,
    )
  }
}
