import { defaulted, optional, type Param, required } from '../../../shared/data/params/params.ts'
import { flag, integer, text } from '../../../shared/data/params/types.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { accounts } from './backend.ts'
import { formatGecos, type Gecos } from './entries.ts'
import { accountName, accountNames, field, gecosField, NEW_USER_PARAMS, USER } from './params.ts'
import type { UserEdit } from './writer.ts'

const ANY_NAME = { name: required(text, 'The name of the user.') }
const unsupported = ['root']

export const info = defineFunction({
  name: 'user.info',
  summary: "Give a user's ids, groups, home, shell and GECOS fields, or an empty dict.",
  effect: 'reads',
  params: { name: optional(text, 'The name of the user. None is no user.') },
  unsupported,
  examples: ['user.info root'],
  run: async ({ name = '' }, context) => (await context.use(accounts).read.info(name)) ?? {},
})

export const getent = defineFunction({
  name: 'user.getent',
  summary: 'Give `user.info` of every user.',
  effect: 'reads',
  params: { refresh: defaulted(flag, false, 'Looks again instead of using what this run has seen.') },
  unsupported,
  async run({ refresh }, context) {
    const { read } = context.use(accounts)
    if (refresh) read.forget()
    const infos = []
    for (const user of await read.users()) infos.push({ ...user, groups: await read.groupsOf(user.name) })
    return infos
  },
})

export const listUsers = defineFunction({
  name: 'user.list_users',
  summary: 'List the names of all users.',
  effect: 'reads',
  params: {},
  unsupported,
  run: async (_args, context) => (await context.use(accounts).read.users()).map(({ name }) => name).sort(),
})

export const listGroups = defineFunction({
  name: 'user.list_groups',
  summary: 'List the groups that a user is in.',
  effect: 'reads',
  params: ANY_NAME,
  run: async ({ name }, context) => (await context.use(accounts).read.info(name))?.groups ?? [],
})

export const primaryGroup = defineFunction({
  name: 'user.primary_group',
  summary: "Give the name of a user's primary group.",
  effect: 'reads',
  params: ANY_NAME,
  async run({ name }, context) {
    const { read } = context.use(accounts)
    const { gid } = await read.requireUser(name)
    return (await read.group(gid))?.name ?? gid
  },
})

export const add = defineFunction({
  name: 'user.add',
  maxPositional: 16,
  summary: 'Add a user.',
  effect: 'writes',
  params: NEW_USER_PARAMS,
  unsupported,
  examples: ['user.add deploy shell=/bin/bash'],
  async run(user, context) {
    await context.use(accounts).write.addUser(user)
    return true
  },
})

export const remove = defineFunction({
  name: 'user.delete',
  summary: 'Remove a user.',
  effect: 'writes',
  params: {
    ...USER,
    remove: defaulted(flag, false, 'Removes the home folder and the mail too.'),
    force: defaulted(flag, false, 'Removes a user who is logged in.'),
  },
  unsupported,
  async run({ name, ...options }, context) {
    await context.use(accounts).write.removeUser(name, options)
    return true
  },
})

export const rename = defineFunction({
  name: 'user.rename',
  summary: "Change a user's name.",
  effect: 'writes',
  params: { ...USER, new_name: required(accountName, 'The new name.') },
  unsupported,
  run: ({ name, new_name }, context) => edit(context, name, { login: new_name }),
})

export const chuid = defineFunction({
  name: 'user.chuid',
  summary: "Change a user's id.",
  effect: 'writes',
  params: { ...USER, uid: required(integer, 'The new id.') },
  unsupported,
  run: ({ name, uid }, context) => edit(context, name, { uid }),
})

export const chgid = defineFunction({
  name: 'user.chgid',
  summary: "Change a user's primary group.",
  effect: 'writes',
  params: { ...USER, gid: required(accountName, 'The id or name of the group.') },
  unsupported,
  run: ({ name, gid }, context) => edit(context, name, { gid }),
})

export const chshell = defineFunction({
  name: 'user.chshell',
  summary: "Change a user's login shell.",
  effect: 'writes',
  params: { ...USER, shell: required(field, 'The new shell.') },
  unsupported,
  run: ({ name, shell }, context) => edit(context, name, { shell }),
})

export const chhome = defineFunction({
  name: 'user.chhome',
  summary: "Change a user's home folder.",
  effect: 'writes',
  params: {
    ...USER,
    home: required(field, 'The new home.'),
    persist: defaulted(flag, false, 'Moves the old home there.'),
  },
  unsupported,
  run: ({ name, home, persist }, context) => edit(context, name, { home, 'move-home': persist }),
})

export const chgroups = defineFunction({
  name: 'user.chgroups',
  summary: "Set a user's supplementary groups.",
  effect: 'writes',
  params: {
    ...USER,
    groups: required(accountNames, 'The groups.'),
    append: defaulted(flag, false, 'Keeps the groups that the user is in.'),
  },
  unsupported,
  async run({ name, groups, append }, context) {
    const current = await context.use(accounts).read.groupsOf(name)
    if (current.length > 0 && current.join() === groups.toSorted().join()) return true
    return edit(context, name, { groups: groups.join(','), append })
  },
})

export const chfullname = gecosSetter('fullname', 'full name')
export const chroomnumber = gecosSetter('roomnumber', 'room number')
export const chworkphone = gecosSetter('workphone', 'telephone number at work')
export const chhomephone = gecosSetter('homephone', 'telephone number at home')
export const chother = gecosSetter('other', 'last GECOS field')

function gecosSetter(key: keyof Gecos, meaning: string) {
  const params: typeof USER & Record<string, Param<string>> = {
    ...USER,
    [key]: required(key === 'other' ? field : gecosField, 'The new value.'),
  }
  return defineFunction({
    name: `user.ch${key}`,
    summary: `Change a user's ${meaning}.`,
    effect: 'writes',
    params,
    unsupported,
    async run(args, context) {
      const current = await context.use(accounts).read.requireUser(args.name)
      return edit(context, args.name, { comment: formatGecos({ [key]: args[key] }, current) })
    },
  })
}

async function edit(context: Context, name: string, changes: UserEdit): Promise<true> {
  await context.use(accounts).write.editUser(name, changes)
  return true
}
