import {
  type AclEntry,
  type AclKey,
  type AclType,
  aclName,
  aclPermissions,
  acls,
  aclType,
  bitsOf,
  type FileAcl,
  lettersOf,
} from '../../../modules/files/acl/backend.ts'
import { hostFiles } from '../../../modules/files/backend.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { converged, type Plan, planWrite, refused } from '../../api/plan.ts'
import type { Probe } from '../../api/state.ts'
import { definePathState, type PathProbe } from './common/path-state.ts'

/** `changes` repeats the type as it was written. */
const writtenType = refine(text, aclType.label, (written) => {
  const type = aclType.read(written)
  return type && { ...type, written }
})

const PARAMS = {
  name: required(text, 'The path.'),
  acl_type: required(writtenType, 'The kind of entry.'),
  perms: defaulted(aclPermissions, '', 'The permissions, such as `rw`. `X` is `x` for folders and programs only.'),
  recurse: defaulted(flag, false, 'Also covers all that the folder holds.'),
}
const acl_name = defaulted(aclName, '', "The user or group. If left out, the file's own.")
const acl_names = defaulted(oneOrMore(aclName), [], 'The users or groups.')
const force = defaulted(flag, false, 'Whenever there is a change to make, removes all other entries first.')

type AclArgs = Args<typeof PARAMS>

const IN_ORDER = 'Permissions are in the desired state'

export const present = definePathState({
  name: 'acl.present',
  summary: "Keep an entry in a path's access control list.",
  params: { ...PARAMS, acl_name, force },
  examples: ['/srv/shared: {acl.present: [{acl_type: group}, {acl_name: staff}, {perms: rwX}, {recurse: True}]}'],
  plan: (path, args, probe) => planPresent(probe, path, [args.acl_name], args),
})

export const listPresent = definePathState({
  name: 'acl.list_present',
  summary: "Keep the same entry for several users or groups in a path's access control list.",
  params: { ...PARAMS, acl_names, force },
  plan: (path, args, probe) => planPresent(probe, path, args.acl_names, args),
})

export const absent = definePathState({
  name: 'acl.absent',
  summary: "Remove an entry from a path's access control list, whatever its permissions.",
  params: { ...PARAMS, acl_name },
  plan: (path, args, probe) => planAbsent(probe, path, [args.acl_name], args),
})

export const listAbsent = definePathState({
  name: 'acl.list_absent',
  summary: "Remove the entries of several users or groups from a path's access control list.",
  params: { ...PARAMS, acl_names },
  plan: (path, args, probe) => planAbsent(probe, path, args.acl_names, args),
})

async function planPresent(
  probe: PathProbe,
  path: string,
  names: readonly string[],
  { acl_type: type, perms, recurse, force }: AclArgs & { force: boolean },
): Promise<Plan> {
  const read = probe.read(hostFiles)
  const files = await listAcls(probe, path, recurse)
  if (type.isDefault && !read.isDirectory(path))
    return refused(`${path} is not a directory, so it has no default entries`)
  const keys: AclKey[] = []
  for (const name of names) {
    const key = await keyOf(probe, type, name)
    if (key === undefined) probe.lack(accountsFor(probe, type).describeMissing(name))
    keys.push(key ?? { ...type, qualifier: name })
  }
  function holds(file: FileAcl, key: AclKey): boolean {
    const isFolder = read.isDirectory(file.path)
    if (type.isDefault && !isFolder) return true
    const wanted = bitsOf(perms, isFolder || file.entries.some(({ bits }) => bits & 1))
    const entry = entryOf(file, key)
    return entry?.bits === wanted && entry.effective === wanted
  }
  const wrong = keys.find((key) => !files.every((file) => holds(file, key)))
  if (wrong === undefined) return converged(IN_ORDER)

  const who = names.join(', ')
  const described = { acl_name: who, acl_type: type.written }
  const old = files[0] && entryOf(files[0], wrong)
  const report = old
    ? {
        comment: `Updated permissions will be applied for ${who}: ${lettersOf(old.effective)} -> ${perms}`,
        done: `Updated permissions for ${who}`,
      }
    : { comment: `New permissions will be applied for ${who}: ${perms}`, done: `Applied new permissions for ${who}` }
  const changes = { new: { ...described, perms }, old: old && { ...described, perms: lettersOf(old.effective) } }
  return planWrite({ ...report, changes }, async (host) => {
    if (force) await host.write(acls).wipe([path], recurse)
    await host.write(acls).set(keys, perms, [path], recurse)
  })
}

async function planAbsent(
  probe: Probe,
  path: string,
  names: readonly string[],
  { acl_type: type, recurse }: AclArgs,
): Promise<Plan> {
  if (type.tag !== 'mask' && names.includes(''))
    return refused('The entries for the owner, the owning group and others cannot be removed: give a name')
  const files = await listAcls(probe, path, recurse)
  const found = new Map<string, AclEntry>()
  for (const name of names) {
    const key = await keyOf(probe, type, name)
    const entry = key && files.map((file) => entryOf(file, key)).find(Boolean)
    if (entry !== undefined) found.set(name, entry)
  }
  const [first] = found.values()
  if (first === undefined) return converged(IN_ORDER)
  const old = { acl_name: [...found.keys()].join(', '), acl_type: type.written, perms: lettersOf(first.effective) }
  return planWrite({ comment: 'Removing permissions', done: 'Removing permissions', changes: { old } }, (host) =>
    host.write(acls).remove([...found.values()], [path], recurse),
  )
}

function listAcls(probe: Probe, path: string, recursive: boolean): Promise<FileAcl[]> {
  const read = probe.read(hostFiles)
  if (read.stat(path) === undefined) throw new BrineError('unavailable', `${path} does not exist`)
  // setfacl follows a link at the path itself too.
  read.requireSafeWayTo(`${path}/.`)
  return probe.read(acls).list([path], { recursive, numeric: true })
}

/** By id, so that an account's name and its number are one entry. Undefined if there is no such account. */
async function keyOf(probe: Probe, type: AclType, name: string): Promise<AclKey | undefined> {
  if (name === '' || type.tag === 'mask' || type.tag === 'other') return { ...type, qualifier: '' }
  const id = await accountsFor(probe, type).idOf(/^\d+$/.test(name) ? Number(name) : name)
  return id === undefined ? undefined : { ...type, qualifier: String(id) }
}

function accountsFor(probe: Probe, { tag }: AclType) {
  return tag === 'user' ? probe.read(hostFiles).users : probe.read(hostFiles).groups
}

function entryOf({ entries }: FileAcl, { tag, isDefault, qualifier }: AclKey): AclEntry | undefined {
  return entries.find((entry) => entry.tag === tag && entry.isDefault === isDefault && entry.qualifier === qualifier)
}
