import { optional, required } from '../../../shared/data/params/params.ts'
import { integer } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { hostFiles } from '../backend.ts'
import { account, fileMode, formatMode } from '../host/permissions.ts'
import { definePathFunction, PATH, requireStats } from './host-access.ts'

const USER = optional(account, 'A user.')
const GROUP = optional(account, 'A group.')

export const userToUid = defineFunction({
  name: 'file.user_to_uid',
  summary: "Give a user's id, or '' if there is no such user.",
  effect: 'reads',
  params: { user: USER },
  run: async ({ user = '' }, context) => (await context.use(hostFiles).read.users.idOf(user)) ?? '',
})

export const groupToGid = defineFunction({
  name: 'file.group_to_gid',
  summary: "Give a group's id, or '' if there is no such group.",
  effect: 'reads',
  params: { group: GROUP },
  run: async ({ group = '' }, context) => (await context.use(hostFiles).read.groups.idOf(group)) ?? '',
})

export const uidToUser = defineFunction({
  name: 'file.uid_to_user',
  summary: 'Give the name of a user id, or the id if it has none.',
  effect: 'reads',
  params: { uid: required(integer, 'The id.') },
  run: ({ uid }, context) => context.use(hostFiles).read.users.nameOf(uid),
})

export const gidToGroup = defineFunction({
  name: 'file.gid_to_group',
  summary: 'Give the name of a group id, or the id if it has none.',
  effect: 'reads',
  params: { gid: required(integer, 'The id.') },
  run: ({ gid }, context) => context.use(hostFiles).read.groups.nameOf(gid),
})

function ownerSetter(name: `file.${string}`, summary: string, followLinks: boolean) {
  return definePathFunction({
    name,
    summary,
    effect: 'writes',
    params: { path: PATH, user: USER, group: GROUP },
    async run(path, { user, group }, { write }) {
      await write.setPermissions(path, { user, group, followLinks })
      return null
    },
  })
}

export const chown = ownerSetter('file.chown', 'Set the owner and group of a path.', true)
export const lchown = ownerSetter('file.lchown', 'Set the owner and group of a path, without following a link.', false)

export const chgrp = definePathFunction({
  name: 'file.chgrp',
  summary: 'Set the group of a path.',
  effect: 'writes',
  params: { path: PATH, group: required(account, 'The group.') },
  async run(path, { group }, { write }) {
    await write.setPermissions(path, { group })
    return null
  },
})

export const setMode = definePathFunction({
  name: 'file.set_mode',
  summary: 'Set the mode of a path, and give it back.',
  effect: 'writes',
  params: { path: PATH, mode: required(fileMode, 'The mode.') },
  async run(path, { mode }, { read, write }) {
    await write.setPermissions(path, { mode })
    return formatMode(requireStats(read, path).mode)
  },
})
