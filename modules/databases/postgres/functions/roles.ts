import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'
import { field, type Query } from '../../sql.ts'
import { CONNECTION } from '../connection.ts'
import { dropObject, findObject } from '../objects.ts'
import { grantStatements, PRIVILEGE_PARAMS, revokeStatements } from '../privileges.ts'
import { describeRole, passwordOrNone, ROLE_OPTIONS, roleStatements, selectRoles } from '../roles.ts'
import { reading, writing } from './define.ts'

const ROLE = required(text, 'The role.')
const PASSWORDS = { return_password: defaulted(flag, false, 'Include the hash of the password.') }
const SETTINGS = {
  ...CONNECTION,
  ...ROLE_OPTIONS,
  rolepassword: optional(passwordOrNone, "The role's password, or its hash. False removes it."),
}

export const userList = reading(
  'user_list',
  'Describe every role.',
  { ...CONNECTION, ...PASSWORDS },
  async (args, query) => {
    const roles = await selectRoles(query, { passwords: args.return_password })
    return new Map(roles.map((role) => [field(role, 'rolname'), describeRole(role)]))
  },
)

export const roleGet = reading(
  'role_get',
  'Describe a role, or give None.',
  { name: ROLE, ...CONNECTION, ...PASSWORDS },
  async ({ name, return_password }, query) => {
    const [role] = await selectRoles(query, { name, passwords: return_password })
    return role && describeRole(role)
  },
)

export const userExists = reading(
  'user_exists',
  'Tell whether a role exists.',
  { name: ROLE, ...CONNECTION },
  async ({ name }, query) => (await findObject(query, 'ROLE', name)) !== undefined,
)

function saveRole(query: Query, verb: 'CREATE' | 'ALTER', name: string, args: Args<typeof SETTINGS>) {
  return roleStatements(query, verb, name, { ...args, password: args.rolepassword })
}

export const userCreate = writing(
  'user_create',
  'Create a role that can log in.',
  { username: ROLE, ...SETTINGS },
  (args, query) => saveRole(query, 'CREATE', args.username, { ...args, login: args.login ?? true }),
)
export const userUpdate = writing('user_update', 'Change a role.', { username: ROLE, ...SETTINGS }, (args, query) =>
  saveRole(query, 'ALTER', args.username, args),
)
export const userRemove = writing('user_remove', 'Drop a role.', { username: ROLE, ...CONNECTION }, (args) =>
  dropObject('ROLE', args.username),
)

export const groupCreate = writing(
  'group_create',
  'Create a role that cannot log in.',
  { groupname: ROLE, ...SETTINGS },
  (args, query) => saveRole(query, 'CREATE', args.groupname, args),
)
export const groupUpdate = writing('group_update', 'Change a role.', { groupname: ROLE, ...SETTINGS }, (args, query) =>
  saveRole(query, 'ALTER', args.groupname, args),
)
export const groupRemove = writing('group_remove', 'Drop a role.', { groupname: ROLE, ...CONNECTION }, (args) =>
  dropObject('ROLE', args.groupname),
)

const PRIVILEGES = { ...PRIVILEGE_PARAMS, ...CONNECTION }

export const hasPrivileges = reading(
  'has_privileges',
  'Tell whether privileges were granted to a role.',
  PRIVILEGES,
  async (args, query) => (await grantStatements(query, args))?.length === 0,
)

export const privilegesGrant = writing(
  'privileges_grant',
  'Grant privileges to a role.',
  PRIVILEGES,
  async (args, query) => {
    const statements = await grantStatements(query, args)
    if (statements === undefined)
      throw new BrineError('not_found', `there is no ${args.object_type} ${args.object_name}`)
    return statements
  },
)

export const privilegesRevoke = writing(
  'privileges_revoke',
  'Revoke privileges from a role.',
  PRIVILEGES,
  (args, query) => revokeStatements(query, args),
)
