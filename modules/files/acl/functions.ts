import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, required, rest } from '../../../shared/data/params/params.ts'
import { flag, listOf, readAs, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { defineFunction } from '../../api/function.ts'
import { type AclEntry, aclName, aclPermissions, acls, aclType, type FileAcl, hasAclTools } from './backend.ts'

const ENTRY_PARAMS = {
  acl_type: required(aclType, 'The kind of entry.'),
  acl_name: defaulted(aclName, '', "The user or group. If left out, the file's own."),
}

const PATH_PARAMS = {
  args: rest('The paths.'),
  recursive: defaulted(flag, false, 'Also covers all that the folders hold.'),
  raise_err: defaulted(flag, true, 'Has no effect: a failure is always an error.'),
}

function pathsOf(args: Value[]): string[] {
  if (args.length === 0) throw new BrineError('invalid', 'Name at least one file or directory')
  return readAs(listOf(text), args, 'the paths')
}

export const version = defineFunction({
  name: 'acl.version',
  summary: 'Give the version of getfacl.',
  effect: 'reads',
  usable: hasAclTools,
  params: {},
  run: (_args, context) => context.use(acls).read.version(),
})

export const getfacl = defineFunction({
  name: 'acl.getfacl',
  summary: 'Give the access control list of each path, with the permissions that the mask leaves.',
  effect: 'reads',
  usable: hasAclTools,
  params: PATH_PARAMS,
  async run({ args, recursive }, context) {
    const files = await context.use(acls).read.list(pathsOf(args), { recursive })
    return new Map(files.map((file) => [file.path, describeFile(file)]))
  },
})

function describeFile({ header, entries }: FileAcl): Plain {
  const owners: Record<string, string | undefined> = { user: header.get('owner'), group: header.get('group') }
  function byTag(some: readonly AclEntry[]): Record<string, Plain[]> {
    const groups: Record<string, Plain[]> = {}
    for (const { tag, qualifier, effective: octal } of some) {
      const permissions = { read: (octal & 4) > 0, write: (octal & 2) > 0, execute: (octal & 1) > 0 }
      groups[tag] = [...(groups[tag] ?? []), new Map([[qualifier || (owners[tag] ?? ''), { permissions, octal }]])]
    }
    return groups
  }
  const defaults = entries.filter(({ isDefault }) => isDefault)
  const [suid, sgid, sticky] = Array.from(header.get('flags') ?? '', (letter) => letter !== '-' || undefined)
  return {
    comment: new Map(header),
    ...byTag(entries.filter(({ isDefault }) => !isDefault)),
    suid,
    sgid,
    sticky,
    defaults: defaults.length > 0 ? byTag(defaults) : undefined,
  }
}

export const modfacl = defineFunction({
  name: 'acl.modfacl',
  summary: 'Add or change an entry in the access control list of each path.',
  effect: 'writes',
  usable: hasAclTools,
  params: { ...ENTRY_PARAMS, perms: defaulted(aclPermissions, '', 'The permissions, such as `rw`.'), ...PATH_PARAMS },
  examples: ['acl.modfacl default:group staff rwx /srv/shared'],
  async run({ acl_type, acl_name, perms, args, recursive }, context) {
    await context.use(acls).write.set([{ ...acl_type, qualifier: acl_name }], perms, pathsOf(args), recursive)
    return true
  },
})

export const delfacl = defineFunction({
  name: 'acl.delfacl',
  summary: 'Remove an entry from the access control list of each path.',
  effect: 'writes',
  usable: hasAclTools,
  params: { ...ENTRY_PARAMS, ...PATH_PARAMS },
  async run({ acl_type, acl_name, args, recursive }, context) {
    await context.use(acls).write.remove([{ ...acl_type, qualifier: acl_name }], pathsOf(args), recursive)
    return true
  },
})

export const wipefacls = defineFunction({
  name: 'acl.wipefacls',
  summary: 'Remove the access control list of each path, which leaves its mode.',
  effect: 'writes',
  usable: hasAclTools,
  params: PATH_PARAMS,
  async run({ args, recursive }, context) {
    await context.use(acls).write.wipe(pathsOf(args), recursive)
    return true
  },
})
