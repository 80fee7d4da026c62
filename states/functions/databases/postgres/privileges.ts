import {
  grantStatements,
  PRIVILEGE_PARAMS,
  revokeStatements,
} from '../../../../modules/databases/postgres/privileges.ts'
import type { Args } from '../../../../shared/data/params/params.ts'
import { blocked, converged } from '../../../api/plan.ts'
import { definePostgresState } from './define.ts'

function describe({ object_type, object_name, privileges = [] }: Args<typeof PRIVILEGE_PARAMS>): string {
  return `The privilege(s): ${object_type === 'group' ? object_name : privileges.join(',')}`
}

export const present = definePostgresState({
  name: 'postgres_privileges.present',
  summary: 'Grant privileges to a PostgreSQL role. Others that it has are kept.',
  params: PRIVILEGE_PARAMS,
  examples: [
    'app: {postgres_privileges.present: [{object_name: ALL}, {object_type: table}, {privileges: [SELECT]}, {maintenance_db: shop}]}',
  ],
  async plan(args, server) {
    const { name } = args
    const statements = await grantStatements(server.query, args)
    if (statements === undefined) return blocked(`The ${args.object_type} ${args.object_name} does not exist`)
    if (statements.length === 0) return converged('The requested privilege(s) are already set')
    if (name !== 'public') await server.needs('ROLE', name)
    return server.change({
      name,
      reported: 'Present',
      predicted: `${describe(args)} are set to be granted to ${name}`,
      done: `${describe(args)} have been granted to ${name}`,
      statements,
    })
  },
})

export const absent = definePostgresState({
  name: 'postgres_privileges.absent',
  summary: 'Revoke privileges from a PostgreSQL role.',
  params: PRIVILEGE_PARAMS,
  async plan(args, server) {
    const { name } = args
    const statements = await revokeStatements(server.query, args)
    if (statements.length === 0) return converged('The requested privilege(s) are not set so cannot be revoked')
    return server.change({
      name,
      reported: 'Absent',
      predicted: `${describe(args)} are set to be revoked from ${name}`,
      done: `${describe(args)} have been revoked from ${name}`,
      statements,
    })
  },
})
