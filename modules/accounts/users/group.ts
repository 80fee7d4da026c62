import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, integer, text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { accounts } from './backend.ts'
import { accountName, accountNames, GROUP, NEW_GROUP_PARAMS } from './params.ts'

const MEMBERSHIP = { ...GROUP, username: required(accountName, 'The name of the user.') }
const unsupported = ['root']

export const info = defineFunction({
  name: 'group.info',
  summary: "Give a group's id and members, or an empty dict.",
  effect: 'reads',
  params: { name: required(text, 'The name of the group.') },
  unsupported,
  examples: ['group.info sudo'],
  run: async ({ name }, context) => (await context.use(accounts).read.group(name)) ?? {},
})

export const getent = defineFunction({
  name: 'group.getent',
  summary: 'Give `group.info` of every group.',
  effect: 'reads',
  params: { refresh: defaulted(flag, false, 'Looks again instead of using what this run has seen.') },
  unsupported,
  run({ refresh }, context) {
    const { read } = context.use(accounts)
    if (refresh) read.forget()
    return read.groups()
  },
})

export const add = defineFunction({
  name: 'group.add',
  summary: 'Add a group.',
  effect: 'writes',
  params: NEW_GROUP_PARAMS,
  maxPositional: 3,
  unsupported,
  async run(group, context) {
    await context.use(accounts).write.addGroup(group)
    return true
  },
})

export const remove = defineFunction({
  name: 'group.delete',
  summary: 'Remove a group.',
  effect: 'writes',
  params: GROUP,
  unsupported,
  async run({ name }, context) {
    await context.use(accounts).write.removeGroup(name)
    return true
  },
})

export const chgid = defineFunction({
  name: 'group.chgid',
  summary: "Change a group's id.",
  effect: 'writes',
  params: { ...GROUP, gid: required(integer, 'The new id.'), non_unique: NEW_GROUP_PARAMS.non_unique },
  maxPositional: 2,
  unsupported,
  async run({ name, gid, non_unique }, context) {
    await context.use(accounts).write.setGroupId(name, gid, non_unique)
    return true
  },
})

export const adduser = defineFunction({
  name: 'group.adduser',
  summary: 'Add a user to a group.',
  effect: 'writes',
  params: MEMBERSHIP,
  unsupported,
  async run({ name, username }, context) {
    await context.use(accounts).write.editMember(name, 'add', username)
    return true
  },
})

export const deluser = defineFunction({
  name: 'group.deluser',
  summary: 'Take a user out of a group.',
  effect: 'writes',
  params: MEMBERSHIP,
  unsupported,
  async run({ name, username }, context) {
    const { read, write } = context.use(accounts)
    if ((await read.group(name))?.members.includes(username) !== false) await write.editMember(name, 'delete', username)
    return true
  },
})

export const members = defineFunction({
  name: 'group.members',
  summary: 'Replace the members of a group.',
  effect: 'writes',
  params: { ...GROUP, members_list: required(accountNames, 'The new members.') },
  unsupported,
  async run({ name, members_list }, context) {
    await context.use(accounts).write.setMembers(name, members_list)
    return true
  },
})
