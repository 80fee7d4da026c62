/** The back ends of `external_auth`. `brine` is the accounts that `brine-run` keeps in the store. */
export const BACK_ENDS = ['brine', 'ldap', 'pam', 'oidc'] as const

export type Eauth = (typeof BACK_ENDS)[number]

/** Users of two back ends are never the same user, whatever their names. */
export interface Identity {
  readonly eauth: Eauth
  readonly name: string
}

const prefixOf = (eauth: Eauth): string => (eauth === 'brine' ? 'api:' : `${eauth}:`)

/** How jobs and events name them: `ldap:ada`, or `api:ada`. No Unix account has a colon in its name. */
export function userOf({ eauth, name }: Identity): string {
  return prefixOf(eauth) + name
}

/** Undefined for any other user. */
export function identityOf(user: string): Identity | undefined {
  const eauth = BACK_ENDS.find((each) => user.startsWith(prefixOf(each)))
  return eauth && { eauth, name: user.slice(prefixOf(eauth).length) }
}
