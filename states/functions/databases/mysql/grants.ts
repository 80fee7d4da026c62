import {
  covers,
  GRANT,
  type Grant,
  grantStatements,
  heldOn,
  overlap,
  revokeStatements,
  SSL_OPTION,
  showGrants,
  wantedPrivileges,
} from '../../../../modules/databases/mysql/grants.ts'
import { defaulted, required } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'
import { blocked, converged } from '../../../api/plan.ts'
import { defineMysqlState, execute } from './define.ts'

const NAMED_GRANT = { name: required(text, 'A label for the result.'), ...GRANT }

function describe({ grant, database, user, host }: Grant): string {
  return `Grant ${grant} on ${database} to ${user}@${host}`
}

export const present = defineMysqlState({
  name: 'mysql_grants.present',
  summary: 'Grant privileges to a MySQL or MariaDB user.',
  params: {
    ...NAMED_GRANT,
    revoke_first: defaulted(flag, false, 'Also revoke whatever else the user has on exactly this database and table.'),
    ...SSL_OPTION,
  },
  examples: ["app-reads: {mysql_grants.present: [{grant: select}, {database: 'shop.*'}, {user: app}]}"],
  async plan(args, query) {
    const wanted = wantedPrivileges(args)
    const lines = await showGrants(query, args.user, args.host)
    if (lines === undefined) return blocked(`The user ${args.user}@${args.host} does not exist`)
    const held = heldOn(lines, args)
    const surplus = args.revoke_first ? held.filter((privilege) => !covers(wanted, privilege)) : []
    if (surplus.length === 0 && wanted.every((privilege) => covers(held, privilege)))
      return converged(`${describe(args)} is already present`)
    return execute(args, [...revokeStatements(args, surplus), ...grantStatements(args)], {
      comment: `MySQL grant ${args.name} is set to be created`,
      changes: new Map([[args.name, 'Present']]),
      done: `${describe(args)} has been added`,
    })
  },
})

export const absent = defineMysqlState({
  name: 'mysql_grants.absent',
  summary: 'Revoke privileges from a MySQL or MariaDB user.',
  params: NAMED_GRANT,
  async plan(args, query) {
    const held = heldOn((await showGrants(query, args.user, args.host)) ?? [], args)
    const statements = revokeStatements(args, overlap(held, wantedPrivileges(args)))
    if (statements.length === 0) return converged(`${describe(args)} is not present, so it cannot be revoked`)
    return execute(args, statements, {
      comment: `MySQL grant ${args.name} is set to be revoked`,
      changes: new Map([[args.name, 'Absent']]),
      done: `${describe(args)} has been revoked`,
    })
  },
})
