import type { MasterOptions } from '../../core/config.ts'
import { lowerCaseMatcher, type Matcher, nameMatcher, refuseOtherKeys, within } from './grants.ts'
import { identityOf } from './identity.ts'
import { type Permissions, PermissionTable } from './permissions.ts'

/** `publisher_acl` and its blacklist. Whatever cannot be understood stops start-up. */
export class Acl {
  readonly table: PermissionTable
  readonly #barred: Readonly<Record<'users' | 'ldapUsers' | 'modules', readonly Matcher[]>>

  constructor(options: Pick<MasterOptions, 'publisher_acl' | 'publisher_acl_blacklist' | 'nodegroups'>) {
    this.table = new PermissionTable('publisher_acl', options.publisher_acl, options.nodegroups, { permissive: true })
    const blacklist = options.publisher_acl_blacklist
    within("option 'publisher_acl_blacklist'", () => refuseOtherKeys(blacklist.keys(), ['users', 'modules']))
    const matchers = (key: string, matcher = nameMatcher): Matcher[] => blacklist.get(key)?.map(matcher) ?? []
    this.#barred = {
      users: matchers('users'),
      ldapUsers: matchers('users', lowerCaseMatcher),
      modules: matchers('modules'),
    }
  }

  permissionsOf(user: string, groups: readonly string[] = []): Permissions {
    return this.table.permissionsOf(user, groups)
  }

  /** This holds for the master's own user too. A list that was written for Salt has no `ldap:` before a name. */
  isBlacklisted(user: string, fun: string): boolean {
    const identity = identityOf(user)
    const names = identity === undefined || identity.eauth === 'brine' ? [user] : [user, identity.name]
    const users = identity?.eauth === 'ldap' ? this.#barred.ldapUsers : this.#barred.users
    return users.some((matches) => names.some(matches)) || this.#barred.modules.some((matches) => matches(fun))
  }
}
