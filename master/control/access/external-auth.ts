import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { anything, mapOf, oneOrMore, readAs } from '../../../shared/data/params/types.ts'
import { compileGlob } from '../../../shared/data/python/glob.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../../core/config.ts'
import { lowerCaseMatcher, type Matcher } from './grants.ts'
import { BACK_ENDS, type Eauth, type Identity } from './identity.ts'
import { Permissions, PermissionTable } from './permissions.ts'
import { ldapSettings, oidcSettings } from './sign-in-settings.ts'

const MATCHERS: Partial<Record<Eauth, (pattern: string) => Matcher>> = {
  ldap: lowerCaseMatcher,
  // As regular expressions, `auth0|123` and `ada+ops@example.com` would be other users too.
  oidc: (pattern) => compileGlob(pattern),
}

/** `external_auth`. Throws for whatever cannot be understood. */
export class ExternalAuth {
  /** In the order in which they are written. */
  readonly tables = new Map<Eauth, PermissionTable>()

  constructor(options: Pick<MasterOptions, 'api_port' | 'external_auth' | 'nodegroups' | 'permissive_acl'>) {
    for (const [name, written] of options.external_auth) {
      const eauth = BACK_ENDS.find((each) => each === name)
      // While the API is off, a configuration that still serves salt-api can keep a back end of Salt's.
      if (eauth === undefined && options.api_port === undefined) continue
      if (eauth === undefined) throw new BrineError('unsupported', `option 'external_auth': ${unsupported(str(name))}`)
      if (written === null) continue
      const lists = readAs(mapOf(oneOrMore(anything)), written, `'${eauth}' in 'external_auth'`)
      const matching = { permissive: options.permissive_acl, matcher: MATCHERS[eauth] }
      const table = new PermissionTable('external_auth', lists, options.nodegroups, matching)
      if (eauth === 'brine' && table.groups.length > 0)
        throw new BrineError(
          'unsupported',
          `option 'external_auth', under '${table.groups[0]}%': groups are not supported for 'brine'; name the users`,
        )
      this.tables.set(eauth, table)
    }
  }

  permissionsOf({ eauth, name }: Identity, groups: readonly string[] = []): Permissions {
    return this.tables.get(eauth)?.permissionsOf(name, groups) ?? new Permissions('external_auth', [], [])
  }
}

/** Whether commands can sign in with `--auth`, which needs no API. */
export function servesCommands({ external_auth }: Pick<MasterOptions, 'external_auth'>): boolean {
  return ['ldap', 'pam'].some((eauth) => (external_auth.get(eauth) ?? null) !== null)
}

/** For start-up. */
export function checkExternalAuth(options: MasterOptions, log: Logger): void {
  const { tables } = new ExternalAuth(options)
  if (tables.has('ldap')) ldapSettings(options)
  if (tables.has('oidc')) oidcSettings(options)
  if (options.api_port !== undefined) return
  for (const name of options.external_auth.keys().map(str)) {
    const subject = `option 'external_auth' grants nothing under '${name}'`
    if (!BACK_ENDS.some((each) => each === name)) log.warning(`${subject}: ${unsupported(name)}`)
    else if (name === 'oidc' || !servesCommands(options))
      log.warning(`${subject}: it is for the API, and api_port is not set`)
  }
}

function unsupported(name: string): string {
  return `the back end '${name}' is not supported; Brine has ${BACK_ENDS.join(', ')}`
}
