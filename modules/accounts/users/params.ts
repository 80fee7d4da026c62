import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { either, flag, integer, listOf, refine, text, type ValueType } from '../../../shared/data/params/types.ts'
import { orNothing } from '../../api/argument-types.ts'

/** A name service may hold names with spaces, so only what would break a program's arguments or a file is refused. */
export const accountName = refine(text, 'the name of a user or group', (name) =>
  /^(-|$)|[:,\p{Cc}]/u.test(name) ? undefined : name,
)

export const accountNames: ValueType<string[]> = either(
  listOf(accountName),
  refine(text, 'names parted by commas', (names) => listOf(accountName).read(names.split(',').filter(Boolean))),
)

/** A field of /etc/passwd or /etc/shadow. */
export const field = refine(text, 'text without a colon or a line break', (value) =>
  /[:\p{Cc}]/u.test(value) ? undefined : value,
)

export const gecosField = refine(field, 'text without a comma, a colon or a line break', (value) =>
  value.includes(',') ? undefined : value,
)

/** Templates give an empty text for an id that pillar leaves out. */
const numericId: ValueType<number | ''> = {
  label: integer.label,
  read: (value) => (value === '' ? '' : integer.read(value)),
}

export const USER = { name: required(accountName, 'The name of the user.') }
export const GROUP = { name: required(accountName, 'The name of the group.') }

const GECOS_PARAMS = {
  fullname: optional(gecosField, 'The full name.'),
  roomnumber: optional(gecosField, 'The room number.'),
  workphone: optional(gecosField, 'The telephone number at work.'),
  homephone: optional(gecosField, 'The telephone number at home.'),
  other: optional(field, 'The rest of the GECOS field.'),
}

export const NEW_USER_PARAMS = {
  ...USER,
  uid: optional(numericId, 'The user id. The next free one if left out.'),
  gid: optional(either(numericId, accountName), 'The primary group, by id or name.'),
  groups: optional(orNothing(accountNames, []), 'The supplementary groups. An empty value, or False, means none.'),
  home: optional(field, 'The home folder.'),
  shell: optional(field, 'The login shell.'),
  unique: defaulted(flag, true, 'False lets the user share an id with another.'),
  system: defaulted(flag, false, 'Takes the id of a new user from the range for system accounts.'),
  ...GECOS_PARAMS,
  createhome: defaulted(flag, true, 'Makes the home folder if it is missing.'),
  loginclass: optional(text, 'Has no effect on Linux.'),
  nologinit: defaulted(flag, false, 'Keeps a new user out of the lastlog and faillog databases.'),
  usergroup: optional(flag, "Whether the primary group has the user's own name. Left out, login.defs decides."),
}

export const NEW_GROUP_PARAMS = {
  ...GROUP,
  gid: optional(numericId, 'The group id. The next free one if left out.'),
  system: defaulted(flag, false, 'Takes the id of a new group from the range for system accounts.'),
  non_unique: defaulted(flag, false, 'Lets the group share an id with another.'),
}
