import { accountNames, NEW_USER_PARAMS } from '../../../../modules/accounts/users/params.ts'
import { type Args, defaulted, optional } from '../../../../shared/data/params/params.ts'
import { flag, integer, text } from '../../../../shared/data/params/types.ts'

const WINDOWS_ONLY = optional(text, 'Has no effect on Linux.')

export const PRESENT_PARAMS = {
  ...NEW_USER_PARAMS,
  optional_groups: optional(
    accountNames,
    'More supplementary groups, of which those that do not exist are passed over.',
  ),
  remove_groups: defaulted(flag, true, 'Takes the user out of other groups, if any groups are given.'),
  persist_home: defaulted(flag, false, 'Moves the old home folder when `home` changes.'),
  password: optional(text, 'The hash of the password.'),
  hash_password: defaulted(flag, false, 'Takes `password` as plain text, and hashes it.'),
  enforce_password: defaulted(flag, true, 'False sets the password only while the user has none.'),
  empty_password: defaulted(flag, false, 'Lets the user in without a password.'),
  password_lock: optional(flag, 'Whether the password is locked.'),
  date: optional(integer, 'The day on which the password was last changed, counted from 1970.'),
  mindays: optional(integer, 'The least number of days between changes of the password.'),
  maxdays: optional(integer, 'The number of days for which a password is valid.'),
  inactdays: optional(integer, 'The number of days for which an expired password still works.'),
  warndays: optional(integer, 'The number of days of warning before a password expires.'),
  expire: optional(integer, 'The day on which the account expires, counted from 1970, or -1 for never.'),
  allow_uid_change: defaulted(flag, false, 'Lets the id of an existing user change.'),
  allow_gid_change: defaulted(flag, false, 'Lets the primary group of an existing user change.'),
  win_homedrive: WINDOWS_ONLY,
  win_profile: WINDOWS_ONLY,
  win_logonscript: WINDOWS_ONLY,
  win_description: WINDOWS_ONLY,
}

export type WantedUser = Args<typeof PRESENT_PARAMS>
