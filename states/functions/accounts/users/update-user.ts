import { dirname } from 'node:path'
import { accounts } from '../../../../modules/accounts/users/backend.ts'
import { formatGecos, GECOS_FIELDS, type Group } from '../../../../modules/accounts/users/entries.ts'
import type { AccountReader, UserInfo } from '../../../../modules/accounts/users/reader.ts'
import { given } from '../../../../modules/accounts/users/writer.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import type { Permissions } from '../../../../modules/files/host/permissions.ts'
import { blocked, change, converged, type Plan, refused } from '../../../api/plan.ts'
import type { Host, Probe } from '../../../api/state.ts'
import type { WantedUser } from './params.ts'
import { applyShadowEdit, isEmptyEdit, shadowChanges, shadowEdit } from './password.ts'

/** The groups that a state names, looked up. */
export interface WantedGroups {
  readonly primary: Group | undefined
  /** Undefined if the state leaves them alone. */
  readonly supplementary: readonly Group[] | undefined
}

export async function planUpdate(
  wanted: WantedUser,
  groups: WantedGroups,
  user: UserInfo,
  probe: Probe,
): Promise<Plan> {
  const { name } = user
  const read = probe.read(accounts)
  const uid = differing(given(wanted.uid), user.uid)
  const gid = differing(groups.primary?.gid, user.gid)
  if (uid !== undefined && !wanted.allow_uid_change) return refuseIdChange('uid', user.uid, uid)
  if (gid !== undefined && !wanted.allow_gid_change) return refuseIdChange('gid', user.gid, gid)

  const home = differing(given(wanted.home), user.home)
  const shell = differing(given(wanted.shell), user.shell)
  const gecos = Object.fromEntries(GECOS_FIELDS.map((key) => [key, differing(wanted[key], user[key])]))
  const memberships = await newMemberships(read, user, groups, wanted.remove_groups)
  const folder = home ?? user.home
  const lacksHome = wanted.createhome && folder !== '' && !probe.read(hostFiles).isDirectory(folder)
  const shadow = read.shadow(name)
  const secrets = await shadowEdit(wanted, shadow)
  if (shadow === undefined && !isEmptyEdit(secrets))
    return blocked(`User ${name} has no entry in /etc/shadow that can be read`)

  const changes = {
    uid,
    gid,
    groups: differingNames(await resultingGroups(read, user, groups.primary, memberships), user.groups),
    home: lacksHome ? folder : home,
    shell,
    ...gecos,
    ...shadowChanges(secrets, shadow),
  }
  const lines = Object.entries(changes).flatMap(([key, value]) => (value === undefined ? [] : `${key}: ${value}\n`))
  if (lines.length === 0) return converged(`User ${name} is present and up to date`)
  return change({
    comment: `The following user attributes are set to be changed:\n${lines.join('')}`,
    changes,
    async apply(host) {
      await host.write(accounts).editUser(name, {
        uid,
        'non-unique': uid !== undefined && !wanted.unique,
        gid,
        home,
        'move-home': home !== undefined && wanted.persist_home,
        shell,
        comment: differing(formatGecos(wanted, user), formatGecos(user)),
        groups: memberships?.join(','),
      })
      if (lacksHome) await makeHome(host, folder, { user: uid ?? user.uid, group: gid ?? user.gid })
      await applyShadowEdit(host.write(accounts), name, secrets)
      return { comment: `Updated user ${name}` }
    },
  })
}

async function makeHome(host: Host, folder: string, owner: Permissions): Promise<void> {
  await host.write(hostFiles).makeDirectories(dirname(folder))
  await host.write(hostFiles).makeDirectories(folder, { ...owner, mode: 0o755 })
}

/** The whole new list of supplementary groups, if it has to change. Groups that share an id count as one. */
async function newMemberships(
  read: AccountReader,
  user: UserInfo,
  { primary, supplementary }: WantedGroups,
  removeOthers: boolean,
): Promise<string[] | undefined> {
  if (supplementary === undefined) return undefined
  const current = await listedIn(read, user)
  const primaryId = primary?.gid ?? user.gid
  const isAmong = (group: Group, others: readonly Group[]) =>
    group.gid === primaryId || others.some(({ gid }) => gid === group.gid)
  const kept = current.filter((group) => !removeOthers || group.name === user.name || isAmong(group, supplementary))
  const added = supplementary.filter((group) => !isAmong(group, current))
  return added.length === 0 && kept.length === current.length ? undefined : [...kept, ...added].map(({ name }) => name)
}

/** The groups that the user is in for another reason than that it is the primary one. */
async function listedIn(read: AccountReader, user: UserInfo): Promise<Group[]> {
  const groups = await Promise.all(user.groups.map((name) => read.group(name)))
  return groups.flatMap((group) =>
    group && (group.gid !== user.gid || group.members.includes(user.name)) ? group : [],
  )
}

async function resultingGroups(
  read: AccountReader,
  user: UserInfo,
  primary: Group | undefined,
  memberships: readonly string[] | undefined,
): Promise<string[]> {
  if (memberships === undefined && (primary === undefined || primary.gid === user.gid)) return user.groups
  const own = (primary ?? (await read.group(user.gid)))?.name ?? String(user.gid)
  return [...new Set([own, ...(memberships ?? (await listedIn(read, user)).map(({ name }) => name))])].sort()
}

function refuseIdChange(id: 'uid' | 'gid', from: number, to: number): Plan {
  return refused(
    `Changing ${id} (${from} -> ${to}) not permitted: set allow_${id}_change to True. Files keep the old ${id}.`,
  )
}

function differing<T>(wanted: T | undefined, current: T): T | undefined {
  return wanted === current ? undefined : wanted
}

function differingNames(wanted: string[], current: string[]): string[] | undefined {
  return wanted.join() === current.join() ? undefined : wanted
}
