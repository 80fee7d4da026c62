import {
  passwordOrNone,
  ROLE_OPTIONS,
  roleDifferences,
  roleStatements,
  selectRoles,
} from '../../../../modules/databases/postgres/roles.ts'
import { defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'
import { converged } from '../../../api/plan.ts'
import { definePostgresState } from './define.ts'

export function defineRole(noun: 'User' | 'Group') {
  const lower = noun.toLowerCase()
  return definePostgresState({
    name: `postgres_${lower}.present`,
    summary: `Keep a PostgreSQL ${lower}. Settings that are left out are left alone.`,
    params: {
      name: required(text, 'The role.'),
      ...ROLE_OPTIONS,
      password: optional(passwordOrNone, 'The password, or its hash. False removes it.'),
      default_password: optional(text, 'A password that is set only when the role is created.'),
      refresh_password: defaulted(flag, false, 'Set the password on every run, for a server that hides the hashes.'),
    },
    examples: [`app: {postgres_${lower}.present: [{createdb: true}]}`],

    async plan(args, server) {
      const { name, password, refresh_password } = args
      const managesPassword = password !== undefined && password !== ''
      const [role] = await selectRoles(server.query, { name, passwords: managesPassword && !refresh_password })
      await server.needs('ROLE', ...(args.groups ?? []))
      if (role === undefined) {
        const options = { ...args, login: args.login ?? noun === 'User', password: password ?? args.default_password }
        return server.change({
          name,
          reported: 'Present',
          predicted: `${noun} ${name} is set to be created`,
          done: `The ${lower} ${name} has been created`,
          statements: await roleStatements(server.query, 'CREATE', name, options),
        })
      }
      const differences = {
        ...(await roleDifferences(server.query, role, args)),
        ...(managesPassword && refresh_password && { password }),
      }
      if (Object.keys(differences).length === 0) return converged(`${noun} ${name} is already present`)
      return server.change({
        name,
        reported: { ...differences, password: differences.password === undefined ? undefined : true },
        predicted: `${noun} ${name} is set to be updated`,
        done: `The ${lower} ${name} has been updated`,
        statements: await roleStatements(server.query, 'ALTER', name, { ...differences, encrypted: args.encrypted }),
      })
    },
  })
}
