import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, integer } from '../../../shared/data/params/types.ts'
import { word } from '../../api/argument-types.ts'
import { defineFunction } from '../../api/function.ts'
import { mounts } from './backend.ts'
import { parseFstab, removeEntries, setEntry } from './fstab.ts'
import { AS_USER, deviceName, ENTRY_PARAMS, entryOf, FSTAB, MKMNT, POINT } from './params.ts'

const MOUNT_PARAMS = {
  ...POINT,
  device: optional(deviceName, 'What to mount. Left out, fstab says.'),
  ...MKMNT,
  fstype: optional(word, 'The type of the file system.'),
  opts: ENTRY_PARAMS.opts,
  ...AS_USER,
}
const SWAP = { name: required(deviceName, 'The swap file or device.') }

export const active = defineFunction({
  name: 'mount.active',
  summary: 'Give what is mounted, by mount point.',
  effect: 'reads',
  params: { extended: defaulted(flag, false, 'Has no effect: every detail is always given.') },
  run: (_args, context) => context.use(mounts).read.active(),
})

export const isMounted = defineFunction({
  name: 'mount.is_mounted',
  summary: 'Tell whether something is mounted at a path.',
  effect: 'reads',
  params: POINT,
  run: ({ name }, context) => context.use(mounts).read.at(name) !== undefined,
})

export const fstab = defineFunction({
  name: 'mount.fstab',
  summary: 'Give the entries of fstab, by mount point.',
  effect: 'reads',
  params: FSTAB,
  async run({ config }, context) {
    const entries = parseFstab(await context.use(mounts).read.fstab(config))
    return new Map(
      entries.map(({ name, device, fstype, opts, dump, pass_num }) => [
        name,
        { device, fstype, opts: opts.split(','), dump, pass: pass_num },
      ]),
    )
  },
})

export const setFstab = defineFunction({
  name: 'mount.set_fstab',
  summary: 'Add or update an entry of fstab. Gives `new`, `change` or `present`.',
  effect: 'writes',
  params: ENTRY_PARAMS,
  maxPositional: 7,
  unsupported: ['test', 'not_change'],
  async run(args, context) {
    const { read, write } = context.use(mounts)
    const { status, text } = setEntry(await read.fstab(args.config), entryOf(args), args.match_on)
    await write.editFstab(args.config, () => text)
    return status
  },
})

export const rmFstab = defineFunction({
  name: 'mount.rm_fstab',
  summary: 'Remove an entry from fstab.',
  effect: 'writes',
  params: { ...POINT, device: ENTRY_PARAMS.device, ...FSTAB },
  async run({ name, device, config }, context) {
    await context.use(mounts).write.editFstab(config, (text) => removeEntries(text, name, device))
    return true
  },
})

export const mount = defineFunction({
  name: 'mount.mount',
  summary: 'Mount a file system.',
  effect: 'writes',
  params: MOUNT_PARAMS,
  examples: ['mount.mount /mnt/data /dev/sdb1 mkmnt=True'],
  async run(request, context) {
    await context.use(mounts).write.mount(request)
    return true
  },
})

export const remount = defineFunction({
  name: 'mount.remount',
  summary: 'Mount a file system again with other options, or for the first time.',
  effect: 'writes',
  params: MOUNT_PARAMS,
  async run(request, context) {
    const { read, write } = context.use(mounts)
    if (read.at(request.name)) await write.remount(request)
    else await write.mount(request)
    return true
  },
})

export const umount = defineFunction({
  name: 'mount.umount',
  summary: 'Unmount a file system.',
  effect: 'writes',
  params: { ...POINT, device: optional(deviceName, 'Unmounts by this device instead.'), ...AS_USER },
  async run({ name, device, user }, context) {
    await context.use(mounts).write.unmount(device ?? name, user)
    return true
  },
})

export const swaps = defineFunction({
  name: 'mount.swaps',
  summary: 'Give the swap areas that are in use.',
  effect: 'reads',
  params: {},
  run: (_args, context) => context.use(mounts).read.swaps(),
})

export const swapon = defineFunction({
  name: 'mount.swapon',
  summary: 'Start to use a swap area.',
  effect: 'writes',
  params: { ...SWAP, priority: optional(integer, 'The highest is used first.') },
  async run({ name, priority }, context) {
    const { read, write } = context.use(mounts)
    const stats = async () => (await read.swaps()).get((await read.resolve(name)) ?? name)
    const isNew = (await stats()) === undefined
    if (isNew) await write.swapOn(name, priority)
    return { stats: await stats(), new: isNew }
  },
})

export const swapoff = defineFunction({
  name: 'mount.swapoff',
  summary: 'Stop using a swap area. Gives None if it was not in use.',
  effect: 'writes',
  params: SWAP,
  async run({ name }, context) {
    const { read, write } = context.use(mounts)
    if (!(await read.swaps()).has((await read.resolve(name)) ?? name)) return null
    await write.swapOff(name)
    return true
  },
})
