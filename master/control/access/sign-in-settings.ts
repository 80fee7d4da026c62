// The options of each back end, checked against each other. Nothing here connects to anything.

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isLoopback, parseAddress } from '../../../shared/system/network/address.ts'
import type { MasterOptions } from '../../core/config.ts'

/** The options under a prefix, without it. */
type Section<Prefix extends string> = {
  readonly [Name in keyof MasterOptions as Name extends `${Prefix}${infer Rest}` ? Rest : never]: MasterOptions[Name]
}

export interface LdapSettings extends Section<'auth.ldap.'> {
  readonly urls: readonly URL[]
  /** A user's entry is searched for, with the service account if there is one, or else its name follows from a template. */
  readonly users:
    | { readonly filter: string; readonly service?: { readonly dn: string; readonly password: string } }
    | { readonly template: string }
}

export interface OidcSettings extends Section<'auth.oidc.'> {
  readonly issuerUrl: URL
  readonly redirectUrl: URL
  readonly client_id: string
}

export const USERNAME_PLACE = /\{\{\s*username\s*\}\}/g
export const OIDC_CALLBACK = '/login/oidc/callback'

export function ldapSettings(options: MasterOptions): LdapSettings {
  const given = sectionOf(options, 'auth.ldap.')
  if (given.anonymous && given.auth_by_group_membership_only)
    throw new BrineError(
      'unsupported',
      "option 'auth.ldap.auth_by_group_membership_only' is not supported with 'anonymous': no password would be checked",
    )
  if (given.freeipa && !given.activedirectory) {
    if (!given.group_basedn) throw invalid('ldap.group_basedn', "is required with 'freeipa'")
    if (!given.group_filter) throw invalid('ldap.group_filter', "is required with 'freeipa'")
    checkTemplate('group_filter', given.group_filter)
  }
  return { ...given, urls: urlsOf(given), users: usersOf(given) }
}

function urlsOf({ uri, server, port, tls, starttls }: Section<'auth.ldap.'>): URL[] {
  const host = server.includes(':') && !server.startsWith('[') ? `[${server}]` : server
  const written = uri?.match(/[^\s,]+/g) ?? [`${tls ? 'ldaps' : 'ldap'}://${host}:${port ?? (tls ? 636 : 389)}`]
  return written.map((each) => {
    const url = URL.canParse(each) ? new URL(each) : undefined
    if (url === undefined || !/^ldaps?:$/.test(url.protocol) || url.hostname === '')
      throw uri ? invalid('ldap.uri', 'must hold ldap:// or ldaps:// URLs') : invalid('ldap.server', 'must be a host')
    if (url.protocol === 'ldaps:' && starttls) throw invalid('ldap.starttls', "cannot go with 'tls' or ldaps://")
    if (url.protocol === 'ldap:' && tls) throw invalid('ldap.tls', "is set, so 'uri' must begin with ldaps://")
    return url
  })
}

function usersOf({ binddn, bindpw, anonymous, filter }: Section<'auth.ldap.'>): LdapSettings['users'] {
  if (binddn && !bindpw) return { template: requireUsername('binddn', binddn, ", unless 'bindpw' is set") }
  if (!binddn && !anonymous) throw invalid('ldap.binddn', "is required, unless 'anonymous' is set")
  if (binddn?.includes('{{')) throw invalid('ldap.binddn', "must name one account, since 'bindpw' is set")
  const service = binddn && bindpw ? { dn: binddn, password: bindpw } : undefined
  return { filter: requireUsername('filter', filter ?? '', ''), service }
}

/** Without it, one account's password would do for any name. */
function requireUsername(option: string, template: string, unless: string): string {
  checkTemplate(option, template)
  if (template.search(USERNAME_PLACE) === -1) throw invalid(`ldap.${option}`, `must hold {{ username }}${unless}`)
  return template
}

function checkTemplate(option: string, template: string): void {
  if (/\{[{%#]/.test(template.replace(USERNAME_PLACE, '')))
    throw new BrineError('unsupported', `option 'auth.ldap.${option}' may hold no Jinja but {{ username }}`)
}

export function oidcSettings(options: MasterOptions): OidcSettings {
  const given = sectionOf(options, 'auth.oidc.')
  const { client_id } = given
  const issuerUrl = secureUrl('issuer', given.issuer)
  if (!client_id) throw invalid('oidc.client_id', 'is required')
  const redirectUrl = secureUrl('redirect_uri', given.redirect_uri)
  if (!redirectUrl.pathname.endsWith(OIDC_CALLBACK) || redirectUrl.search !== '' || redirectUrl.hash !== '')
    throw invalid('oidc.redirect_uri', `must end in ${OIDC_CALLBACK}`)
  return { ...given, client_id, issuerUrl, redirectUrl }
}

function secureUrl(option: string, written: string | undefined): URL {
  if (!written) throw invalid(`oidc.${option}`, 'is required')
  const url = URL.canParse(written) ? new URL(written) : undefined
  if (url?.protocol === 'https:' || (url?.protocol === 'http:' && isOnThisHost(url))) return url
  throw invalid(`oidc.${option}`, 'must be an https:// URL')
}

/** Without the brackets of an IPv6 address. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[(.*)\]$/, '$1')
}

export function isOnThisHost(url: URL): boolean {
  const address = parseAddress(hostOf(url))
  return address === undefined ? url.hostname === 'localhost' : isLoopback(address)
}

function sectionOf<Prefix extends string>(options: MasterOptions, prefix: Prefix): Section<Prefix> {
  const own = Object.entries(options).filter(([name]) => name.startsWith(prefix))
  return Object.fromEntries(own.map(([name, value]) => [name.slice(prefix.length), value])) as Section<Prefix>
}

function invalid(option: string, problem: string): BrineError {
  return new BrineError('invalid', `option 'auth.${option}' ${problem}`)
}
