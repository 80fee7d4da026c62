import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, integer, listOf, oneOf, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { withoutTrailingSlash } from '../../../shared/system/files/paths.ts'
import { accountName } from '../../accounts/users/params.ts'
import { line, word } from '../../api/argument-types.ts'
import { FSTAB_FIELDS, type FstabEntry, unescapeField } from './fstab.ts'

export const deviceName = refine(line, 'a device or other source', (name) =>
  /^(-|\s*$)/.test(name) ? undefined : unescapeField(name),
)

const mountPoint = refine(deviceName, 'a mount point', withoutTrailingSlash)

export const optionList = refine(oneOrMore(line), 'options, as a list or parted by commas', (options) =>
  options.flatMap((each) => unescapeField(each).split(',')).filter(Boolean),
)

/** Empty for `auto`. */
const matchFields = refine(oneOrMore(text), `auto, or some of ${FSTAB_FIELDS.join(', ')}`, (fields) =>
  fields.join() === 'auto' ? [] : listOf(oneOf(...FSTAB_FIELDS)).read(fields),
)

export const POINT = { name: required(mountPoint, 'The mount point.') }
export const FSTAB = { config: defaulted(text, '/etc/fstab', 'The table of file systems.') }
export const AS_USER = { user: optional(accountName, 'Runs the program as this user.') }
export const MKMNT = { mkmnt: defaulted(flag, false, 'Makes the mount point if it is missing.') }

export const ENTRY_PARAMS = {
  ...POINT,
  device: required(deviceName, 'What to mount: a path, `UUID=...`, `LABEL=...` or a share.'),
  fstype: required(word, 'The type of the file system.'),
  opts: defaulted(optionList, 'defaults', 'The options.'),
  dump: defaulted(integer, 0, 'The fifth field in fstab.'),
  pass_num: defaulted(integer, 0, 'The turn in which fsck checks it.'),
  ...FSTAB,
  match_on: defaulted(
    matchFields,
    'auto',
    'The fields that identify the entry in fstab. `auto` is the mount point, or else the disk if no other state mounts it there.',
  ),
}

export function entryOf(args: Omit<Args<typeof ENTRY_PARAMS>, 'config' | 'match_on'>): FstabEntry {
  const { device, name, fstype } = args
  return {
    device,
    name,
    fstype,
    opts: args.opts.join(',') || 'defaults',
    dump: String(args.dump),
    pass_num: String(args.pass_num),
  }
}
