import { LRUCache } from 'lru-cache'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type AccountEntry, askNameServices } from '../../../shared/system/accounts.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import type { Acl } from './acl.ts'
import { isPlainName, nameMatcher } from './grants.ts'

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
  const { userPatterns, groups: groupNames } = acl.table
  const groups = await lookUpGroups(groupNames)
  for (const name of groupNames) if (!groups.has(name)) log.warning(`publisher_acl: there is no group '${name}'`)
  const plain = userPatterns.filter(isPlainName)
  const names = [...plain, ...[...groups.values()].flatMap(({ members }) => members)]
  // A directory service may know a name that it does not list. A group does not list those whose primary group it is.
  const named = names.length > 0 ? await lookUp(names) : []
  const known = plain.length < userPatterns.length || groups.size > 0 ? [...named, ...(await lookUp([]))] : named
  for (const pattern of userPatterns) {
    const matches = nameMatcher(pattern)
    if (!known.some(({ name }) => matches(name))) log.warning(`publisher_acl: no account matches '${pattern}'`)
  }
  const byUid = new Map<number, UnixAccount>()
  for (const { name, id: uid, gid } of known) {
    if (uid === 0 || uid === process.geteuid?.() || byUid.has(uid)) continue
    const own = [...groups].filter(([, group]) => group.gid === gid || group.members.includes(name)).map(([key]) => key)
    if (acl.permissionsOf(name, own).written.length > 0) byUid.set(uid, { name, uid })
  }
  if (byUid.size > MAX_USERS)
    throw new BrineError('limit', `option 'publisher_acl' matches ${byUid.size} accounts; the limit is ${MAX_USERS}`)
  return [...byUid.values()]
}

/** What the name services said of each account within the last ten seconds. */
export class AccountChecks {
  readonly #recent: LRUCache<string, { uid: number | undefined; groups: string[] }>

  /** `groups` are those that are of interest. */
  constructor(groups: readonly string[]) {
    this.#recent = new LRUCache({
      max: MAX_USERS,
      ttl: RECHECK_MS,
      fetchMethod: async (name) => ({ uid: (await lookUp([name]))[0]?.id, groups: await unixGroupsOf(name, groups) }),
    })
  }

  /** Throws if the account is gone: its uid, and so its token, may have passed to someone else. */
  async groupsOf({ name, uid }: UnixAccount): Promise<readonly string[]> {
    const found = await this.#recent.fetch(name)
    if (found?.uid !== uid) throw new BrineError('denied', `the account ${name} has changed since the master started`)
    return found.groups
  }
}

/** Which of `candidates` a user is in now, as their primary group or another. */
export async function unixGroupsOf(name: string, candidates: readonly string[]): Promise<string[]> {
  // `id` would take a name that is all digits for another account's uid.
  if (candidates.length === 0 || (await lookUp([name]))[0]?.name !== name) return []
  const { status, stdout } = await runProgram(['id', '-G', '--', name], { timeoutMs: LOOKUP_TIMEOUT_MS })
  if (status !== 0) throw new BrineError('unavailable', `cannot look up the groups of ${name}`)
  const gids = stdout.toString().trim().split(' ').map(Number)
  return [...(await lookUpGroups(candidates))].filter(([, { gid }]) => gids.includes(gid)).map(([group]) => group)
}

/** By the names that were asked for, which a name service may spell another way. */
async function lookUpGroups(names: readonly string[]): Promise<Map<string, { gid: number; members: string[] }>> {
  const groups = new Map<string, { gid: number; members: string[] }>()
  for (const name of names) {
    const [group] = await askNameServices('group', [name], LOOKUP_TIMEOUT_MS)
    if (group !== undefined)
      groups.set(name, { gid: group.gid, members: group.line.split(':')[3]?.match(/[^,]+/g) ?? [] })
  }
  return groups
}

/** With no names, all that the system lists. */
function lookUp(names: readonly string[]): Promise<AccountEntry[]> {
  return askNameServices('passwd', names, LOOKUP_TIMEOUT_MS)
}
