import { accounts } from '../../../../modules/accounts/users/backend.ts'
import { GECOS_FIELDS, type Group } from '../../../../modules/accounts/users/entries.ts'
import { USER } from '../../../../modules/accounts/users/params.ts'
import type { AccountReader } from '../../../../modules/accounts/users/reader.ts'
import { given } from '../../../../modules/accounts/users/writer.ts'
import { defaulted } from '../../../../shared/data/params/params.ts'
import { flag } from '../../../../shared/data/params/types.ts'
import { blocked, change, converged, type Plan } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'
import { PRESENT_PARAMS, type WantedUser } from './params.ts'
import { applyShadowEdit, REDACTED, shadowEdit } from './password.ts'
import { planUpdate, type WantedGroups } from './update-user.ts'

export const present = defineState({
  name: 'user.present',
  summary: 'Keep a user, with the given properties. What is left out stays as it is.',
  params: PRESENT_PARAMS,
  examples: ['deploy: {user.present: [{shell: /bin/bash}, {groups: [www-data]}]}'],
  async plan(wanted, probe) {
    const { name } = wanted
    const read = probe.read(accounts)
    const user = await read.info(name)
    const gid = given(wanted.gid)
    const needed = [...(gid === undefined || gid === user?.gid ? [] : [gid]), ...(wanted.groups ?? [])]
    const found = await Promise.all(needed.map((group) => read.group(group)))
    const missing = new Set(needed.filter((_group, index) => found[index] === undefined))
    if (missing.size > 0)
      return blocked(
        `The following group(s) are not present: ${[...missing].join(',')}`,
        user === undefined ? { name } : { groups: [...missing] },
      )
    const groups = await lookUpGroups(read, wanted)
    return user === undefined ? planCreation(wanted, groups, read) : planUpdate(wanted, groups, user, probe)
  },
})

export const absent = defineState({
  name: 'user.absent',
  summary: 'Keep a user from existing.',
  params: {
    ...USER,
    purge: defaulted(flag, false, 'Removes the home folder and the mail too.'),
    force: defaulted(flag, false, 'Removes a user who is logged in.'),
  },
  async plan({ name, purge, force }, probe) {
    const read = probe.read(accounts)
    const user = await read.user(name)
    if (user === undefined) return converged(`User ${name} is not present`)
    const ownGroup = await read.group(name)
    const sharesGroup =
      ownGroup?.members.some((member) => member !== name) ||
      (await read.users()).some((other) => other.gid === user.gid && other.name !== name)
    const removals = (withGroup: boolean) =>
      new Map([...(withGroup ? [`${name} group`] : []), name].map((key) => [key, 'removed']))
    return change({
      comment: `User ${name} set for removal`,
      changes: removals(ownGroup?.gid === user.gid && !sharesGroup),
      async apply(host) {
        await host.write(accounts).removeUser(name, { remove: purge, force })
        const changes = removals(ownGroup !== undefined && (await read.group(name)) === undefined)
        return { comment: `Removed user ${name}`, changes }
      },
    })
  },
})

async function lookUpGroups(read: AccountReader, wanted: WantedUser): Promise<WantedGroups> {
  const existing = async (names: readonly string[] = []): Promise<Group[]> =>
    (await Promise.all(names.map((name) => read.group(name)))).filter((group) => group !== undefined)
  const primary = given(wanted.gid) ?? (wanted.usergroup ? wanted.name : undefined)
  const optional = await existing(wanted.optional_groups)
  const isManaged = wanted.groups !== undefined || optional.length > 0
  return {
    primary: primary === undefined ? undefined : await read.group(primary),
    supplementary: isManaged ? [...(await existing(wanted.groups)), ...optional] : undefined,
  }
}

async function planCreation(wanted: WantedUser, groups: WantedGroups, read: AccountReader): Promise<Plan> {
  const { name, createhome } = wanted
  const uid = given(wanted.uid)
  const holder = wanted.unique && uid !== undefined && (await read.users()).find((user) => user.uid === uid)
  if (holder) return blocked(`User ${name} is not present but uid ${uid} is already taken by user ${holder.name}`)
  const secrets = await shadowEdit(wanted, undefined)
  const { date, mindays, maxdays, inactdays, warndays, expire } = wanted
  const password = secrets.hash && REDACTED
  const settings = { password, date, mindays, maxdays, inactdays, warndays, expire }
  return change({
    comment: `User ${name} set to be added`,
    changes: { ...(await expectedInfo(wanted, groups, read)), ...settings },
    async apply(host) {
      const write = host.write(accounts)
      await write.addUser({ ...wanted, groups: groups.supplementary?.map((group) => group.name) })
      await applyShadowEdit(write, name, secrets)
      const created = await read.info(name)
      return {
        comment: `New user ${name} created`,
        changes: { ...created, home: createhome ? created?.home : '', ...settings },
      }
    },
  })
}

/** What `user.info` will say of a new user, but for the ids that `useradd` is left to choose. */
async function expectedInfo(wanted: WantedUser, groups: WantedGroups, read: AccountReader) {
  const { name, createhome } = wanted
  const defaults = read.newUserDefaults()
  const hasOwnGroup = wanted.usergroup ?? defaults.ownGroup
  const primary = groups.primary ?? (hasOwnGroup ? { name, gid: undefined } : await read.group(defaults.group))
  const memberships = [primary, ...(groups.supplementary ?? [])].flatMap((group) => group?.name ?? [])
  return {
    name,
    passwd: 'x',
    uid: given(wanted.uid),
    gid: primary?.gid,
    groups: [...new Set(memberships)].sort(),
    home: createhome ? (given(wanted.home) ?? `${defaults.homes}/${name}`) : '',
    shell: given(wanted.shell) ?? defaults.shell,
    ...Object.fromEntries(GECOS_FIELDS.map((key) => [key, wanted[key] ?? ''])),
  }
}
