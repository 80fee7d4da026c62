import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { ExternalAuth } from '../../control/access/external-auth.ts'
import { type Eauth, type Identity, identityOf, userOf } from '../../control/access/identity.ts'
import { lostGroup, type Permissions } from '../../control/access/permissions.ts'
import { MasterClient } from '../../control/client/client.ts'
import type { Credentials } from '../../control/protocol/messages.ts'
import { ApiUsers, isUserName, type User } from '../../control/users/api-users.ts'
import { type Account, ExternalTokens, type Login } from '../../control/users/external-tokens.ts'
import type { Token } from '../../control/users/records.ts'
import { isAccountName } from './back-end.ts'
import { BackEnds } from './back-ends.ts'
import { type ClientAddress, Logins } from './logins.ts'
import { OwnUsers } from './own-users.ts'

interface ShownToken {
  readonly token: Token
  revoke(): Promise<void>
}

/** A password, or a provider's word. */
interface ShownCredentials {
  issueToken(lifetimeMs: number): Promise<{ secret: string; token: Token }>
}

/** A caller who has proved who they are. */
export interface Session<Proof = ShownToken | ShownCredentials> {
  /** As jobs record them, such as `ldap:ada`. Whatever is kept for a user is kept under this, and never the bare name. */
  readonly user: string
  readonly identity: Identity
  readonly permissions: Permissions
  /** Speaks for this user, so the master holds it to their permissions. */
  readonly master: MasterClient
  /** What they proved it with. */
  readonly proof: Proof
  /** Throws if that has expired or been revoked since, or they have left a group that `permissions` rests on. */
  recheck(): Promise<void>
}

export class NotSignedIn extends BrineError {
  constructor(message: string) {
    super('denied', message)
  }
}

export class TooManyLogins extends BrineError {
  constructor() {
    super('denied', 'there have been too many logins that failed; try again in a minute')
  }
}

type PasswordEauth = Exclude<Eauth, 'oidc'>

const BAD_TOKEN = 'the token is wrong, has expired or was revoked'

/** Turns credentials into sessions, for the HTTP API and for commands alike. */
export class Sessions {
  readonly backEnds: BackEnds
  readonly passwordBackEnds: readonly PasswordEauth[]
  readonly hasOidc: boolean
  readonly #externalAuth: ExternalAuth
  readonly #users: ApiUsers
  readonly #tokens: ExternalTokens
  readonly #ownLogins: Logins<User>
  /** Each back end has its own queue, so that a directory which is down holds up no other. */
  readonly #logins = new Map<PasswordEauth, Logins<Account>>()
  /** By token: the requests that arrive while a back end is being asked share its answer, or its failure. */
  readonly #rechecks = new Map<string, Promise<Login | undefined>>()
  readonly #recheckMs: number

  constructor(private readonly own: RunnerCaller) {
    const { options } = own.config
    this.#externalAuth = new ExternalAuth(options)
    const configured = [...this.#externalAuth.tables.keys()]
    this.passwordBackEnds = configured.filter((eauth) => eauth !== 'oidc')
    this.hasOidc = configured.includes('oidc')
    this.backEnds = new BackEnds(options, this.#externalAuth, own.log)
    this.#users = new ApiUsers(own.master)
    this.#tokens = new ExternalTokens(own.master)
    const ownUsers = new OwnUsers(this.#users)
    this.#ownLogins = new Logins((name, password) => ownUsers.authenticate(name, password), options.api_login_failures)
    this.#recheckMs = options.eauth_recheck_seconds * 1000
  }

  async byToken(secret: string): Promise<Session<ShownToken>> {
    const token = await this.#users.validToken(secret)
    if (token === undefined) return this.#byExternalToken(secret)
    const proof = { token, revoke: () => this.#users.revoke(token) }
    return this.#session({ eauth: 'brine', name: token.user }, [], proof, async () => {
      if ((await this.#users.validToken(secret)) === undefined) throw new NotSignedIn(BAD_TOKEN)
      return []
    })
  }

  async byPassword(
    { eauth: asked, username, password }: Credentials,
    client: ClientAddress,
  ): Promise<Session<ShownCredentials>> {
    const eauth = this.#passwordBackEnd(asked)
    if (eauth === 'brine') return this.#byOwnPassword(username, password, client)
    const logins = remember(this.#logins, eauth, () => this.#loginsOf(eauth))
    const askedAt = Date.now()
    const account = await logins.check(isAccountName(username) ? username : '', password, client)
    if (account === 'limited') throw new TooManyLogins()
    // The name is left out of the log: one that nobody has may be a password, typed in the wrong place.
    if (account === 'wrong') throw this.#failed(`a user of ${eauth}`, client)
    return this.byAccount(eauth, account, askedAt)
  }

  /** For an account that has just proved itself to its back end, which was asked at `askedAt`. */
  byAccount(eauth: Eauth, account: Account, askedAt: number): Session<ShownCredentials> {
    const identity = { eauth, name: account.name }
    const issueToken = (lifetimeMs: number) => this.#tokens.issue(userOf(identity), account, askedAt, lifetimeMs)
    let known = { groups: account.groups, at: askedAt }
    return this.#session(identity, account.groups, { issueToken }, async () => {
      const at = Date.now()
      if (at - known.at < this.#recheckMs) return known.groups
      const current = await this.backEnds.recheck(eauth, account)
      if (current === undefined) throw new NotSignedIn(`${account.name} may no longer sign in`)
      known = { groups: current.groups, at }
      return known.groups
    })
  }

  /** With none named, or `auto` as pepper sends, the only one that there is, or else Brine's own. */
  #passwordBackEnd(asked = 'auto'): PasswordEauth {
    const offered = this.passwordBackEnds
    const [first = 'brine', second] = offered
    if (asked === 'auto' && second === undefined) return first
    const eauth = offered.find((each) => each === (asked === 'auto' ? 'brine' : asked))
    if (eauth !== undefined) return eauth
    const choices = `external_auth takes passwords for ${offered.join(', ') || 'none'}`
    throw new NotSignedIn(
      `eauth: ${asked === 'auto' ? 'name a back end' : `the back end '${asked}' is not in use`}; ${choices}`,
    )
  }

  #loginsOf(eauth: 'ldap' | 'pam'): Logins<Account> {
    return new Logins(
      (name, password) => this.backEnds.authenticate(eauth, name, password),
      this.own.config.options.api_login_failures,
      // PAM may try a second module after the first has refused a password. If that one is down, each guess is a fault.
      eauth === 'pam',
    )
  }

  async #byOwnPassword(name: string, password: string, client: ClientAddress): Promise<Session<ShownCredentials>> {
    const user = await this.#ownLogins.check(isUserName(name) ? name : '', password, client)
    if (user === 'limited') throw new TooManyLogins()
    if (user === 'wrong') throw this.#failed((await this.#users.user(name))?.name ?? 'an unknown user', client)
    const issueToken = (lifetimeMs: number) => this.#users.issueToken(user, 'login', lifetimeMs)
    return this.#session({ eauth: 'brine', name }, [], { issueToken }, async () => {
      if ((await this.#users.user(name))?.stamp !== user.stamp) throw new NotSignedIn('the password has been changed')
      return []
    })
  }

  #failed(who: string, { address }: ClientAddress): NotSignedIn {
    this.own.log.warning(`a login to the API failed for ${who} from ${address}`)
    return new NotSignedIn('the username or the password is wrong')
  }

  async #byExternalToken(secret: string): Promise<Session<ShownToken>> {
    const { token, account } = await this.#validLogin(secret)
    const proof = { token, revoke: () => this.#tokens.revoke(token) }
    const groupsNow = async () => (await this.#validLogin(secret)).account.groups
    return this.#session(identityIn(token), account.groups, proof, groupsNow)
  }

  async #validLogin(secret: string): Promise<Login> {
    const recheck = ({ token, account }: Login) => this.backEnds.recheck(identityIn(token).eauth, account)
    const look = () => this.#tokens.validLogin(secret, this.#recheckMs, recheck)
    const shared = this.#rechecks.get(secret)
    // Looks again afterwards, since that answer may be from before a revocation.
    const login = await (shared?.then(look) ??
      remember(this.#rechecks, secret, () => look().finally(() => this.#rechecks.delete(secret))))
    if (login === undefined) throw new NotSignedIn(BAD_TOKEN)
    return login
  }

  #session<Proof>(
    identity: Identity,
    groups: readonly string[],
    proof: Proof,
    groupsNow: () => Promise<readonly string[]>,
  ): Session<Proof> {
    const permissions = this.#externalAuth.permissionsOf(identity, groups)
    if (permissions.written.length === 0) throw new NotSignedIn(`external_auth grants ${identity.name} nothing`)
    const user = userOf(identity)
    const master = new MasterClient(this.own.config.paths, { user, groups: permissions.groups, delegated: false })
    const recheck = async (): Promise<void> => {
      const lost = lostGroup(permissions.groups, await groupsNow())
      if (lost !== undefined) throw new NotSignedIn(`${user} is no longer in the group ${lost}`)
    }
    return { user, identity, permissions, proof, master, recheck }
  }
}

function identityIn({ user }: Token): Identity {
  const identity = identityOf(user)
  if (identity === undefined) throw new NotSignedIn('a newer Brine issued this token; upgrade this master')
  return identity
}
