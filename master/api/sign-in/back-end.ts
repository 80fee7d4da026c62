import type { Account } from '../../control/users/external-tokens.ts'

/** Where accounts are kept, other than in Brine's own store. Each method throws if it cannot find out. */
export interface BackEnd<Memo = unknown> {
  /** The account as it is now, or undefined if it may no longer sign in. */
  recheck(account: Account<Memo>): Promise<Account<Memo> | undefined>
}

export interface PasswordBackEnd<Memo = unknown> extends BackEnd<Memo> {
  /** Undefined if the name or the password is wrong, or the account may not sign in. */
  authenticate(name: string, password: string): Promise<Account<Memo> | undefined>
}

const MAX_NAME_LENGTH = 256

/**
 * Whether a name is safe to record and show. A directory takes for one and the same name many that differ in spaces,
 * invisible characters or Unicode forms, and each spelling would have its own allowance of guesses and its own rights.
 */
export function isAccountName(name: string): boolean {
  return (
    name.length <= MAX_NAME_LENGTH &&
    /^[^\p{C}\p{Z}\p{DI}]+( [^\p{C}\p{Z}\p{DI}]+)*$/u.test(name) &&
    name === name.normalize('NFKC')
  )
}
