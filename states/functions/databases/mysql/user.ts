import { type Connection, mysql } from '../../../../modules/databases/mysql/backend.ts'
import {
  CREDENTIALS,
  dropUser,
  findUser,
  HOST,
  hasCredentials,
  requireSomeCredential,
  saveUser,
} from '../../../../modules/databases/mysql/users.ts'
import { field } from '../../../../modules/databases/sql.ts'
import { hasCode } from '../../../../shared/base/errors/brine-error.ts'
import { required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { converged } from '../../../api/plan.ts'
import type { Probe } from '../../../api/state.ts'
import { defineMysqlState, execute } from './define.ts'

const USER = { name: required(text, 'The user.'), ...HOST }

export const present = defineMysqlState({
  name: 'mysql_user.present',
  summary: 'Keep a MySQL or MariaDB user, with its password.',
  params: { ...USER, ...CREDENTIALS },
  examples: ["app: {mysql_user.present: [{host: '%'}, {password_hash: '*14E65567ABDB5135D0CFD9A70B3032C179A49EE7'}]}"],
  async plan(args, query, probe) {
    const { name, host } = args
    const account = `${name}@${host}`
    requireSomeCredential(args)
    const stored = await findUser(query, name, host)
    if (stored === undefined)
      return execute(args, await saveUser(query, 'CREATE', name, host, args), {
        comment: `User ${account} is set to be added`,
        changes: new Map([[name, 'Present']]),
        done: `The user ${account} has been added`,
      })
    const asUser = {
      ...args,
      connection_user: name,
      connection_pass: args.password,
      connection_db: 'information_schema',
    }
    if ((await hasCredentials(query, stored, args)) ?? (await logsInAs(account, asUser, probe)))
      return converged(`User ${account} is already present`)
    return execute(args, await saveUser(query, 'ALTER', name, host, args), {
      comment: `Password for user ${account} is set to be changed`,
      changes: new Map([[name, 'Updated']]),
      done: `Password for user ${account} has been changed`,
    })
  },
})

export const absent = defineMysqlState({
  name: 'mysql_user.absent',
  summary: 'Drop a MySQL or MariaDB user if it exists.',
  params: USER,
  async plan(args, query) {
    const { name, host } = args
    if (!(await findUser(query, name, host)))
      return converged(`User ${name}@${host} is not present, so it cannot be removed`)
    return execute(args, dropUser(name, host), {
      comment: `User ${name}@${host} is set to be removed`,
      changes: new Map([[name, 'Absent']]),
      done: `User ${name}@${host} has been removed`,
    })
  },
})

async function logsInAs(account: string, connection: Connection, probe: Probe): Promise<boolean> {
  try {
    const [row] = await probe.read(mysql).at(connection)('SELECT CURRENT_USER() AS account')
    return field(row, 'account') === account
  } catch (error) {
    if (hasCode(error, 'unavailable')) return false
    throw error
  }
}
