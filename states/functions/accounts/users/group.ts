import { accounts } from '../../../../modules/accounts/users/backend.ts'
import { accountNames, GROUP, NEW_GROUP_PARAMS } from '../../../../modules/accounts/users/params.ts'
import type { AccountReader } from '../../../../modules/accounts/users/reader.ts'
import { given } from '../../../../modules/accounts/users/writer.ts'
import { optional } from '../../../../shared/data/params/params.ts'
import type { ValueType } from '../../../../shared/data/params/types.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { blocked, change, converged, refused } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'

const APPLIED = { Final: 'All changes applied successfully' }

/** As in Salt, `{}` empties the group as `[]` does. */
const memberNames: ValueType<string[]> = {
  label: accountNames.label,
  read: (value) => (value instanceof Dict && value.size === 0 ? [] : accountNames.read(value)),
}

export const present = defineState({
  name: 'group.present',
  summary: 'Keep a group, with the given id and members.',
  params: {
    ...NEW_GROUP_PARAMS,
    addusers: optional(accountNames, 'Users who must be members.'),
    delusers: optional(accountNames, 'Users who must not be members.'),
    members: optional(memberNames, 'All the members. It cannot go with `addusers` or `delusers`.'),
  },
  examples: ['deploy: {group.present: [{system: true}, {addusers: [www-data]}]}'],
  async plan(wanted, probe) {
    const { name, members, addusers = [], delusers = [], non_unique } = wanted
    if (members && (wanted.addusers || wanted.delusers))
      return refused("'members' cannot be used together with 'addusers' or 'delusers'")
    if (addusers.some((user) => delusers.includes(user)))
      return refused("A user cannot be in both 'addusers' and 'delusers'")
    const read = probe.read(accounts)
    const group = await read.group(name)
    const current = group?.members ?? []
    const gid = wanted.gid === group?.gid ? undefined : given(wanted.gid)
    const joining = [...new Set(members ?? addusers)].filter((user) => !current.includes(user))
    const leaving = current.filter((user) => (members ? !members.includes(user) : delusers.includes(user)))
    const staysAsItIs = joining.length + leaving.length === 0
    if (group && gid === undefined && staysAsItIs) return converged(`Group ${name} is present and up to date`)

    const changes = group ? APPLIED : { name, passwd: 'x', gid, members: joining }
    const obstacle = await findObstacle(read, non_unique ? undefined : gid, joining)
    if (obstacle !== undefined)
      return blocked(`Group ${name} cannot be ${group ? 'changed' : 'added'}: ${obstacle}`, changes)
    const summary = Object.entries({ gid, addusers: joining.join(', '), delusers: leaving.join(', ') })
      .flatMap(([key, value]) => (given(value) === undefined ? [] : `${key}: ${value}\n`))
      .join('')
    return change({
      comment: group
        ? `The following group attributes are set to be changed:\n${summary}`
        : `Group ${name} set to be added`,
      changes,
      async apply(host) {
        const write = host.write(accounts)
        if (group === undefined) await write.addGroup(wanted)
        else if (gid !== undefined) await write.setGroupId(name, gid, non_unique)
        if (members && !staysAsItIs) await write.setMembers(name, [...new Set(members)])
        else {
          // One at a time, because the group may list a user who no longer exists, which gpasswd would refuse in a list.
          for (const user of joining) await write.editMember(name, 'add', user)
          for (const user of leaving) await write.editMember(name, 'delete', user)
        }
        if (group) return { comment: `The following group attributes were changed:\n${summary}` }
        return { comment: `New group ${name} created`, changes: await read.group(name) }
      },
    })
  },
})

export const absent = defineState({
  name: 'group.absent',
  summary: 'Keep a group from existing.',
  params: GROUP,
  async plan({ name }, probe) {
    const read = probe.read(accounts)
    const group = await read.group(name)
    if (group === undefined) return converged('Group not present')
    const changes = new Map([[name, '']])
    const user = (await read.users()).find(({ gid }) => gid === group.gid)
    if (user) return blocked(`Failed to remove group ${name}: it is the primary group of ${user.name}`, changes)
    return change({
      comment: `Group ${name} is set for removal`,
      changes,
      async apply(host) {
        await host.write(accounts).removeGroup(name)
        return { comment: `Removed group ${name}` }
      },
    })
  },
})

async function findObstacle(
  read: AccountReader,
  gid: number | undefined,
  joining: readonly string[],
): Promise<string | undefined> {
  const holder = gid === undefined ? undefined : await read.group(gid)
  if (holder) return `gid ${gid} is already taken by group ${holder.name}`
  for (const user of joining) if ((await read.user(user)) === undefined) return `user ${user} does not exist`
  return undefined
}
