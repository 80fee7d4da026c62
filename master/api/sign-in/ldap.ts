import { type Entry, FilterParser, type SearchOptions } from 'ldapts'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { trusting } from '../../../shared/system/http/authorities.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { isOnThisHost, type LdapSettings, USERNAME_PLACE } from '../../control/access/sign-in-settings.ts'
import type { Account } from '../../control/users/external-tokens.ts'
import type { PasswordBackEnd } from './back-end.ts'
import { type LdapConnection, LdapServers } from './ldap-connection.ts'

interface Memo {
  /** The name as it was typed. */
  readonly typed: string
  /** What the user bound as. */
  readonly dn: string
  /** Kept only where there is no account to search with, since then nothing else can read the user's groups. */
  readonly password?: string
}

/** How Active Directory, FreeIPA and OpenLDAP's password policy mark an account that an administrator has disabled. */
const DISABLED: Readonly<Record<string, (value: string) => boolean>> = {
  userAccountControl: (value) => (Number(value) & 2) !== 0,
  nsAccountLock: (value) => value.toLowerCase() === 'true',
  pwdAccountLockedTime: (value) => value === '000001010000Z',
}

/** The accounts of an LDAP directory. Their names are recorded in lower case, since a directory ignores case. */
export class LdapBackEnd implements PasswordBackEnd<Memo> {
  readonly #servers: LdapServers

  /** Groups are not searched for unless `needsGroups`. */
  constructor(
    private readonly settings: LdapSettings,
    private readonly needsGroups: boolean,
    private readonly log: Logger,
  ) {
    this.#servers = new LdapServers(settings)
    const { users, freeipa, group_filter, ca_bundle, urls, starttls, no_verify } = settings
    if ('filter' in users) checkOption('filter', () => FilterParser.parseString(filterFor(users.filter, 'name')))
    if (freeipa && group_filter)
      checkOption('group_filter', () => FilterParser.parseString(filterFor(group_filter, 'name')))
    if (ca_bundle !== undefined) checkOption('ca_bundle', () => trusting(ca_bundle))
    for (const url of urls.filter((each) => !isOnThisHost(each))) {
      if (url.protocol === 'ldap:' && !starttls)
        log.warning(`passwords go to ${url.host} as they are; set auth.ldap.tls or auth.ldap.starttls`)
      else if (no_verify) log.warning(`auth.ldap.no_verify gives passwords to whoever answers as ${url.host}`)
    }
  }

  async authenticate(typed: string, password: string): Promise<Account<Memo> | undefined> {
    const { users } = this.settings
    if ('template' in users) return this.#bindDirectly(users.template, typed, password)
    const dn = await this.#servers.use(async (directory) => {
      const found = await this.#find(typed, directory)
      return found !== undefined && (await directory.bind(found, password)) ? found : undefined
    })
    // Groups are read as they will be at each recheck, and not with the user's own rights.
    return dn === undefined ? undefined : this.#servers.use((directory) => this.#lookUp({ typed, dn }, directory))
  }

  async recheck({ memo }: Account<Memo>): Promise<Account<Memo> | undefined> {
    if ('template' in this.settings.users) return this.authenticate(memo.typed, memo.password ?? '')
    return this.#servers.use((directory) => this.#lookUp(memo, directory))
  }

  async #bindDirectly(template: string, typed: string, password: string): Promise<Account<Memo> | undefined> {
    const dn = bindNameFor(template, typed)
    if (dn === undefined) return undefined
    return this.#servers.use(async (directory) => {
      if (!(await directory.bind(dn, password))) return undefined
      const memo = { typed, dn, password }
      const isOwnName = isAscii(typed) || isSpeltIn(await this.#ownNames(memo, directory), typed)
      return isOwnName ? this.#account(memo, directory) : undefined
    })
  }

  /** How the directory spells a user who was not searched for. */
  async #ownNames({ typed, dn }: Memo, directory: LdapConnection): Promise<string[]> {
    if (dn.includes('=')) {
      const found = await directory.search(dn, { scope: 'base', attributes: ['cn'] })
      return found?.map((entry) => unescapeDn(entry.dn)) ?? []
    }
    const found = await this.#peopleNamed(typed, directory)
    return found.flatMap((entry) => valuesOf(entry, this.settings.accountattributename))
  }

  #peopleNamed(name: string, directory: LdapConnection): Promise<Entry[]> {
    const { basedn, accountattributename: attribute, persontype } = this.settings
    return this.#search(basedn, { filter: matching(attribute, [name], persontype), attributes: [attribute] }, directory)
  }

  async #search(base: string, options: SearchOptions, directory: LdapConnection): Promise<Entry[]> {
    const found = await directory.search(base, options)
    if (found === undefined) this.log.warning(`the LDAP directory shows no '${base}' to search in`)
    return found ?? []
  }

  /** The name must still lead to the entry that proved itself. */
  async #lookUp({ typed, dn }: Memo, directory: LdapConnection): Promise<Account<Memo> | undefined> {
    return (await this.#find(typed, directory)) === dn ? this.#account({ typed, dn }, directory) : undefined
  }

  /** The DN of the one entry that the filter finds, unless it is disabled. */
  async #find(name: string, directory: LdapConnection): Promise<string | undefined> {
    const { users, basedn, scope } = this.settings
    if (!('filter' in users)) return undefined
    if (users.service !== undefined && !(await directory.bind(users.service.dn, users.service.password)))
      throw new BrineError('unavailable', 'it refuses auth.ldap.binddn and auth.ldap.bindpw')
    const filter = filterFor(users.filter, name)
    const naming = namingAttributes(users.filter)
    const found = await directory.search(basedn, { scope, filter, attributes: [...naming, ...Object.keys(DISABLED)] })
    if (found === undefined) throw new BrineError('unavailable', `it shows no '${basedn}', which is auth.ldap.basedn`)
    const [entry, other] = found
    if (entry === undefined) return undefined
    if (other !== undefined) {
      this.log.warning(`auth.ldap.filter finds both ${entry.dn} and ${other.dn} for one name, which cannot sign in`)
      return undefined
    }
    const isDisabled = Object.entries(DISABLED).some(([attribute, marks]) => valuesOf(entry, attribute).some(marks))
    const names = naming.map((attribute) => valuesOf(entry, attribute))
    // An attribute may be open to searching and not to reading.
    const isOwnName = isSpeltIn(names.flat(), name) || (isAscii(name) && names.some(({ length }) => length === 0))
    return isOwnName && !isDisabled ? entry.dn : undefined
  }

  async #account(memo: Memo, directory: LdapConnection): Promise<Account<Memo>> {
    const groups = this.needsGroups ? await this.#groups(memo, directory) : []
    return { name: memo.typed.toLowerCase(), groups, memo }
  }

  #groups(memo: Memo, directory: LdapConnection): Promise<string[]> {
    if (this.settings.activedirectory) return this.#groupsByMember(memo, directory)
    return this.settings.freeipa ? this.#groupsByFilter(memo, directory) : this.#groupsByName(memo, directory)
  }

  /** Active Directory: the groups whose `member` is the user's DN. */
  async #groupsByMember({ typed, dn }: Memo, directory: LdapConnection): Promise<string[]> {
    const { users, basedn, groupclass } = this.settings
    // What a template gives may be `ada@example.com`, which is no DN.
    const own = 'template' in users ? await this.#peopleNamed(typed, directory) : [{ dn }]
    if (own.length !== 1) return []
    const dns = own.map((entry) => entry.dn)
    const filter = matching('member', dns, groupclass)
    return (await this.#search(basedn, { filter, attributes: ['cn'] }, directory)).flatMap(commonName)
  }

  /** FreeIPA: of the entries that `group_filter` finds, those that list the user. */
  async #groupsByFilter({ typed }: Memo, directory: LdapConnection): Promise<string[]> {
    const { group_basedn = '', group_filter = '', accountattributename, groupattribute } = this.settings
    const attributes = [accountattributename, groupattribute]
    const found = await this.#search(group_basedn, { filter: filterFor(group_filter, typed), attributes }, directory)
    const listsUser = (entry: Entry): boolean =>
      attributes.some((attribute) => valuesOf(entry, attribute).some((member) => isSame(firstValue(member), typed)))
    return found.filter(listsUser).map((entry) => firstValue(entry.dn))
  }

  /** The groups that list the user's name, or, if the search finds the user's own entry, those that it lists. */
  async #groupsByName({ typed, dn }: Memo, directory: LdapConnection): Promise<string[]> {
    const { basedn, groupou = 'Groups', groupclass, accountattributename, groupattribute } = this.settings
    const base = groupou === '' ? basedn : `ou=${groupou},${basedn}`
    // `memberUid`, unlike a user's own name, is matched by case.
    const filter = matching(accountattributename, [typed, typed.toLowerCase()], groupclass)
    const found = await this.#search(base, { filter, attributes: ['cn', groupattribute] }, directory)
    // A user's own `cn` is no group: many may edit theirs.
    const isOwn = (entry: Entry): boolean =>
      isSame(entry.dn, dn) || (isSame(firstValue(entry.dn), typed) && !isSame(accountattributename, 'memberUid'))
    return found.flatMap((entry) =>
      isOwn(entry) ? valuesOf(entry, groupattribute).map(firstValue) : commonName(entry),
    )
  }
}

function checkOption(name: string, check: () => unknown): void {
  try {
    check()
  } catch (error) {
    throw new BrineError('invalid', `option 'auth.ldap.${name}': ${messageOf(error)}`)
  }
}

/**
 * A directory matches more loosely than by case: OpenLDAP takes `tİm` for `tim`, and Active Directory ignores accents.
 * Under such a name, a user would get past the blacklist and whatever else names them.
 */
function isSpeltIn(values: readonly string[], name: string): boolean {
  return values.some((value) => value.normalize('NFKC').toLowerCase().includes(name.toLowerCase()))
}

function isAscii(name: string): boolean {
  return /^\p{ASCII}*$/u.test(name)
}

/** Those that a filter compares with the name. */
function namingAttributes(template: string): string[] {
  const comparisons = template.split(/[()]/).filter((part) => part.includes('{{'))
  return comparisons.flatMap((comparison) => /[\w-]+/.exec(comparison) ?? [])
}

/** RFC 4515. */
function escapeForFilter(value: string): string {
  return value.replace(/[*()\\\0]/g, (sign) => `\\${sign.charCodeAt(0).toString(16).padStart(2, '0')}`)
}

function filterFor(template: string, name: string): string {
  return template.trim().replace(USERNAME_PLACE, () => escapeForFilter(name))
}

function matching(attribute: string, values: readonly string[], objectClass: string): string {
  const any = [...new Set(values)].map((value) => `(${attribute}=${escapeForFilter(value)})`).join('')
  return `(&(|${any})(objectClass=${escapeForFilter(objectClass)}))`
}

/** A template such as `{{ username }}@example.com` has no escapes, so a name must not turn it into a DN. */
function bindNameFor(template: string, name: string): string | undefined {
  if (!template.includes('=')) return name.includes('=') ? undefined : template.replace(USERNAME_PLACE, () => name)
  // RFC 4514.
  return template.replace(USERNAME_PLACE, () => name.replace(/["#+,;<=>\\]/g, '\\$&'))
}

/** `sre` of `cn=sre,ou=Groups,...`. Text that is no DN is given whole. */
function firstValue(dn: string): string {
  const value = /^[\w.-]+=((?:\\.|[^\\,+])*)/.exec(dn)?.[1]
  return value === undefined ? dn : unescapeDn(value)
}

function unescapeDn(text: string): string {
  return text.replace(/((?:\\[\da-f]{2})+)|\\(.)/gi, (_escape, hex: string | undefined, sign: string) =>
    hex === undefined ? sign : Buffer.from(hex.replaceAll('\\', ''), 'hex').toString(),
  )
}

/** A server spells the names of attributes its own way. */
function valuesOf(entry: Entry, attribute: string): string[] {
  return Object.entries(entry).flatMap(([name, values]) => (isSame(name, attribute) ? [values].flat().map(String) : []))
}

function commonName(entry: Entry): string[] {
  return valuesOf(entry, 'cn').slice(0, 1)
}

function isSame(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase()
}
