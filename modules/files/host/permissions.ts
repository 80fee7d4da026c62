import { optional } from '../../../shared/data/params/params.ts'
import { refine, text, type ValueType } from '../../../shared/data/params/types.ts'
import { orNothing } from '../../api/argument-types.ts'
import type { Account } from './accounts.ts'

/** Who owns a file and who may use it. What is left out is left as it is. */
export interface Permissions {
  readonly user?: Account | undefined
  readonly group?: Account | undefined
  readonly mode?: number | undefined
}

/** The permissions that have to change, as Salt reports them. */
export type PermissionChanges = { user?: Account; group?: Account; mode?: string }

export const MODE_BITS = 0o7777

/** The digits are octal however YAML read them: `644`, `0644` and `'0644'` are one mode. */
export const fileMode: ValueType<number> = refine(text, 'an octal mode such as 644', (written) => {
  const digits = /^['"]?(?:0o)?0*([0-7]{1,4})['"]?$/.exec(written)?.[1]
  return digits === undefined ? undefined : Number.parseInt(digits, 8)
})

export const account: ValueType<Account> = {
  label: 'a name or a numeric id',
  read: (value) =>
    typeof value === 'string' || (Number.isInteger(value) && typeof value === 'number') ? value : undefined,
}

export const OWNER_PARAMS = {
  user: optional(orNothing(account, ''), 'The owner.'),
  group: optional(orNothing(account, ''), 'The group.'),
}

export function formatMode(mode: number): string {
  return (mode & MODE_BITS).toString(8).padStart(4, '0')
}

export function defaultFileMode(): number {
  return 0o666 & ~process.umask()
}

/** The mode for a folder that holds a file of this mode: whoever may use the file may enter. */
export function enclosingMode(mode: number): number {
  return [0o700, 0o070, 0o007].reduce((bits, who) => (mode & who ? bits | (mode & who) | (who & 0o111) : bits), 0)
}
