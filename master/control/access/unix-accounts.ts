import { LRUCache } from 'lru-cache'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { askNameServices } from '../../../shared/system/accounts.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { type Acl, isPlainName, nameMatcher } from './acl.ts'

export interface UnixAccount {
  readonly name: string
  readonly uid: number
}

/** Each has a socket of its own. */
const MAX_USERS = 1000
const LOOKUP_TIMEOUT_MS = 30_000
const RECHECK_MS = 10_000

/** The accounts that `publisher_acl` grants something, apart from those that can read the master's own token. */
export async function permittedAccounts(acl: Acl, log: Logger): Promise<UnixAccount[]> {
  const { userPatterns } = acl
  const names = userPatterns.filter(isPlainName)
  // A directory service may know a name that it does not list.
  const named = names.length > 0 ? await lookUp(names) : []
  const known = names.length < userPatterns.length ? [...named, ...(await lookUp([]))] : named
  for (const pattern of userPatterns) {
    const matches = nameMatcher(pattern)
    if (!known.some(({ name }) => matches(name))) log.warning(`publisher_acl: no account matches '${pattern}'`)
  }
  const byUid = new Map<number, UnixAccount>()
  for (const account of known) {
    const { name, uid } = account
    if (uid !== 0 && uid !== process.geteuid?.() && !byUid.has(uid) && acl.grantsOf(name).length > 0)
      byUid.set(uid, account)
  }
  if (byUid.size > MAX_USERS)
    throw new BrineError('limit', `option 'publisher_acl' matches ${byUid.size} accounts; the limit is ${MAX_USERS}`)
  return [...byUid.values()]
}

const currentUids = new LRUCache<string, number>({
  max: MAX_USERS,
  ttl: RECHECK_MS,
  fetchMethod: async (name) => (await lookUp([name]))[0]?.uid ?? -1,
})

/** A removed account's uid, and so its token, may pass to someone else. */
export async function stillExists({ name, uid }: UnixAccount): Promise<boolean> {
  return (await currentUids.fetch(name)) === uid
}

/** With no names, all that the system lists. */
async function lookUp(names: readonly string[]): Promise<UnixAccount[]> {
  return (await askNameServices('passwd', names, LOOKUP_TIMEOUT_MS)).map(({ name, id }) => ({ name, uid: id }))
}
