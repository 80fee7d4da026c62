import type { Ageing, Shadow } from '../../../../modules/accounts/users/entries.ts'
import { field } from '../../../../modules/accounts/users/params.ts'
import { keepOrHash } from '../../../../modules/accounts/users/passwords.ts'
import type { AccountWriter } from '../../../../modules/accounts/users/writer.ts'
import { readAs } from '../../../../shared/data/params/types.ts'
import type { WantedUser } from './params.ts'

export const REDACTED = 'XXX-REDACTED-XXX'

/** What is to change in a user's entry in /etc/shadow. */
interface ShadowEdit {
  readonly hash: string | undefined
  readonly lock: boolean | undefined
  readonly ageing: Partial<Ageing>
}

const NEVER_SET = /^!+$/
const DAY_MS = 86_400_000

/** `current` is undefined for a user who is still to be added. */
export async function shadowEdit(wanted: WantedUser, current: Shadow | undefined): Promise<ShadowEdit> {
  const stored = current?.passwd ?? '!'
  const hash = await newHash(wanted, stored)
  const { date, mindays: min, maxdays: max, inactdays: inact, warndays: warn } = wanted
  // Setting a hash dates it today.
  const lstchg = hash ? Math.floor(Date.now() / DAY_MS) : current?.lstchg
  const baseline: Record<string, unknown> = { ...current, lstchg }
  const ageing = Object.entries({ lstchg: date, min, max, inact, warn, expire: wanted.expire || undefined })
  return {
    hash,
    lock: newLock(wanted.password_lock, hash ?? stored),
    ageing: Object.fromEntries(ageing.filter(([key, days]) => days !== undefined && days !== baseline[key])),
  }
}

export function isEmptyEdit({ hash, lock, ageing }: ShadowEdit): boolean {
  return hash === undefined && lock === undefined && Object.keys(ageing).length === 0
}

export async function applyShadowEdit(write: AccountWriter, name: string, edit: ShadowEdit): Promise<void> {
  if (edit.hash !== undefined) await write.setHash(name, edit.hash)
  await write.editUser(name, { lock: edit.lock === true, unlock: edit.lock === false })
  await write.setAgeing(name, edit.ageing)
}

export function shadowChanges({ hash, lock, ageing }: ShadowEdit, current: Shadow | undefined) {
  const lstchg = ageing.lstchg ?? (hash ? Math.floor(Date.now() / DAY_MS) : undefined)
  return {
    passwd: hash === undefined && lock === undefined ? undefined : REDACTED,
    ...ageing,
    lstchg: lstchg === current?.lstchg ? undefined : lstchg,
  }
}

async function newHash(wanted: WantedUser, stored: string): Promise<string | undefined> {
  const { password, password_lock } = wanted
  // Where the state manages the lock, the lock's mark is no part of the hash.
  const current = password_lock === undefined || stored === password ? stored : stored.replace(/^!/, '')
  if (wanted.empty_password) return current === '' && (stored === '' || password_lock) ? undefined : ''
  if (!password || !(wanted.enforce_password || NEVER_SET.test(stored))) return undefined
  const hash = wanted.hash_password
    ? await keepOrHash(password, current)
    : readAs(field, password, 'the hash in `password`')
  return hash === current ? undefined : hash
}

/** A password that was never set stays locked, since unlocking it would let anyone in. */
function newLock(wanted: boolean | undefined, hash: string): boolean | undefined {
  return wanted === hash.startsWith('!') || NEVER_SET.test(hash) ? undefined : wanted
}
