import { defaulted, optional, type Params } from '../data/params/params.ts'
import { flag, integer, oneOrMore, refine, text } from '../data/params/types.ts'
import { port } from './common-options.ts'

const scope = refine(integer, '0, 1 or 2', (value) => (['base', 'one', 'sub'] as const)[value])
/** It goes into a filter as it is. */
const attribute = refine(text, 'the name of an attribute', (value) => (/^[\w-]+$/.test(value) ? value : undefined))

export const LDAP_OPTIONS = {
  'auth.ldap.uri': optional(
    text,
    'URLs of the directory, between spaces, in the place of `server`. They are tried in turn.',
  ),
  'auth.ldap.server': defaulted(text, 'localhost', "The directory's host."),
  'auth.ldap.port': optional(port, 'Its port: 389, or 636 with `tls`, unless set.'),
  'auth.ldap.tls': defaulted(flag, false, 'Connect with TLS.'),
  'auth.ldap.starttls': defaulted(flag, false, 'Begin TLS on the plain port, and refuse to go on without it.'),
  'auth.ldap.no_verify': defaulted(flag, false, "Do not check the directory's certificate."),
  'auth.ldap.ca_bundle': optional(text, "A PEM file of authorities to check it against, in place of the host's."),
  'auth.ldap.basedn': defaulted(text, '', 'Where users and groups are searched for.'),
  'auth.ldap.scope': defaulted(
    scope,
    2,
    'How deep a user is searched for: 0 the base, 1 its children, 2 all below it.',
  ),
  'auth.ldap.binddn': optional(
    text,
    "The account that searches; without `bindpw`, each user's own, with `{{ username }}`.",
  ),
  'auth.ldap.bindpw': optional(text, 'The password of the account that searches.'),
  'auth.ldap.anonymous': defaulted(flag, false, 'Without `binddn`, search with no account.'),
  'auth.ldap.filter': optional(text, "Finds a user's entry, such as `uid={{ username }}`."),
  'auth.ldap.groupou': optional(
    text,
    'The unit below `basedn` that holds groups: `Groups` unless set, and none if empty.',
  ),
  'auth.ldap.groupclass': defaulted(text, 'posixGroup', 'The class of groups.'),
  'auth.ldap.accountattributename': defaulted(attribute, 'memberUid', "The attribute that holds a user's name."),
  'auth.ldap.groupattribute': defaulted(attribute, 'memberOf', "The attribute that lists a user's groups."),
  'auth.ldap.activedirectory': defaulted(flag, false, "Find groups by their `member`, which is a user's DN."),
  'auth.ldap.persontype': defaulted(text, 'person', 'With `activedirectory`, the class of users.'),
  'auth.ldap.freeipa': defaulted(flag, false, 'Find groups with `group_filter`.'),
  'auth.ldap.group_basedn': optional(text, 'With `freeipa`, where groups are searched for.'),
  'auth.ldap.group_filter': optional(text, "With `freeipa`, finds a user's groups, with `{{ username }}`."),
  'auth.ldap.auth_by_group_membership_only': defaulted(
    flag,
    false,
    'Of no effect alone. With `anonymous` it would skip the password, and is refused.',
  ),
} satisfies Params

export const PAM_OPTIONS = {
  'auth.pam.service': defaulted(text, 'login', 'The file in /etc/pam.d whose `auth` and `account` rules decide.'),
  'auth.pam.python': defaulted(text, '/usr/bin/python3', 'The Python through which PAM is called.'),
} satisfies Params

export const OIDC_OPTIONS = {
  'auth.oidc.issuer': optional(text, "The OpenID provider's issuer URL."),
  'auth.oidc.client_id': optional(text, "The console's id at the provider."),
  'auth.oidc.client_secret': optional(text, 'Its secret, unless it is a public client.'),
  'auth.oidc.redirect_uri': optional(text, "The API's address as browsers see it, followed by `/login/oidc/callback`."),
  'auth.oidc.scopes': defaulted(oneOrMore(text), ['profile', 'email'], 'The scopes to ask for besides `openid`.'),
  'auth.oidc.username_claim': defaulted(text, 'sub', 'The claim that names a user. Choose one that users cannot edit.'),
  'auth.oidc.groups_claim': defaulted(
    text,
    'groups',
    "The claim that lists a user's groups. Dots lead into a nested one.",
  ),
  'auth.oidc.label': defaulted(text, 'single sign-on', 'Completes the button "Sign in with".'),
  'auth.oidc.ca_bundle': optional(
    text,
    "A PEM file of authorities to check the provider against, in place of the host's.",
  ),
} satisfies Params
