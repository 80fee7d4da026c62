import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { word } from '../../api/argument-types.ts'
import type { Context } from '../../api/context.ts'
import { hostFiles } from '../../files/backend.ts'
import { needing } from '../../process/needing.ts'
import { volumes } from './backend.ts'
import { devices, LOGICAL_VOLUME, moreOptions, SIZE } from './params.ts'

const defineFunction = needing('lvm')

const DEVICES = { devices: required(devices, 'The devices.') }
const vgname = required(word, 'The volume group.')
const lvname = required(word, 'The logical volume.')
const quiet = defaulted(flag, false, 'Has no effect.')
const override = defaulted(flag, true, 'Skip a device for which there is nothing to do, rather than fail.')
const wipes = defaulted(flag, false, 'Wipe any file system that a device holds.')
const needless = defaulted(flag, true, 'Has no effect.')

/** Those of `given` that are physical volumes, or those that are not. */
async function select(given: { devices: string[]; override: boolean }, physical: boolean, context: Context) {
  const selected: string[] = []
  for (const device of given.devices) {
    if (((await context.use(volumes).read.groupOf(device)) !== undefined) === physical) selected.push(device)
    else if (!given.override)
      throw new BrineError('failed', `${device} is ${physical ? 'not' : 'already'} a physical volume`)
  }
  return selected
}

export const version = defineFunction({
  name: 'lvm.version',
  summary: "Give LVM's version.",
  effect: 'reads',
  params: {},
  run: async (_args, context) => /: +(.*)/.exec(await context.use(volumes).read.version())?.[1],
})

export const pvdisplay = defineFunction({
  name: 'lvm.pvdisplay',
  summary: 'Describe the physical volumes.',
  effect: 'reads',
  params: {
    pvname: defaulted(text, '', 'Only this device.'),
    real: defaulted(flag, false, 'Name devices with links resolved.'),
    quiet,
  },
  async run({ pvname, real }, context) {
    const { read } = context.use(volumes)
    const found = await read.display('pv', (name) => !pvname || read.isSameDevice(name, pvname))
    if (!real) return found
    return new Map(
      Array.from(found, ([name, columns]) => {
        const device = context.use(hostFiles).read.realpath(name)
        return [device, columns.set('Real Physical Volume Device', device)]
      }),
    )
  },
})

export const vgdisplay = defineFunction({
  name: 'lvm.vgdisplay',
  summary: 'Describe the volume groups.',
  effect: 'reads',
  params: { vgname: defaulted(text, '', 'Only this group.'), quiet },
  run: (args, context) => context.use(volumes).read.display('vg', (name) => !args.vgname || name === args.vgname),
})

export const lvdisplay = defineFunction({
  name: 'lvm.lvdisplay',
  summary: 'Describe the logical volumes.',
  effect: 'reads',
  params: { lvname: defaulted(text, '', 'Only this one, as `/dev/group/name`, or only those of this group.'), quiet },
  run({ lvname: only }, context) {
    const { read } = context.use(volumes)
    const path = only.startsWith('/') ? only : `/dev/${only}`
    return read.display('lv', (name) => !only || name.startsWith(`${path}/`) || read.isSameDevice(name, path))
  },
})

export const pvcreate = defineFunction({
  name: 'lvm.pvcreate',
  summary: 'Make devices physical volumes.',
  effect: 'writes',
  params: { ...DEVICES, override, force: wipes, ...moreOptions('pvcreate') },
  async run(args, context) {
    const wanted = await select(args, false, context)
    if (wanted.length > 0) await context.use(volumes).write.createPhysical(wanted, args.force, args.options)
    return true
  },
})

function onPhysical(name: string, summary: string, action: 'removePhysical' | 'resizePhysical') {
  return defineFunction({
    name: `lvm.${name}`,
    summary,
    effect: 'writes',
    params: { ...DEVICES, override, force: needless },
    async run(args, context) {
      const wanted = await select(args, true, context)
      if (wanted.length > 0) await context.use(volumes).write[action](wanted)
      return true
    },
  })
}

export const pvremove = onPhysical('pvremove', 'Remove physical volumes that are in no group.', 'removePhysical')
export const pvresize = onPhysical('pvresize', 'Fit physical volumes to the size of their devices.', 'resizePhysical')

export const vgcreate = defineFunction({
  name: 'lvm.vgcreate',
  summary: 'Make a volume group.',
  effect: 'writes',
  params: { vgname, ...DEVICES, force: wipes, ...moreOptions('vgcreate') },
  run: (args, context) => context.use(volumes).write.createGroup(args.vgname, args.devices, args.force, args.options),
})

export const vgextend = defineFunction({
  name: 'lvm.vgextend',
  summary: 'Add devices to a volume group.',
  effect: 'writes',
  params: { vgname, ...DEVICES, force: wipes },
  async run(args, context) {
    await context.use(volumes).write.extendGroup(args.vgname, args.devices, args.force)
    return { 'Output from vgextend': `Volume group "${args.vgname}" successfully extended` }
  },
})

export const vgremove = defineFunction({
  name: 'lvm.vgremove',
  summary: 'Remove a volume group.',
  effect: 'writes',
  params: { vgname, force: defaulted(flag, true, 'With its logical volumes.') },
  async run(args, context) {
    await context.use(volumes).write.removeGroup(args.vgname, args.force)
    return `Volume group "${args.vgname}" successfully removed`
  },
})

export const lvcreate = defineFunction({
  name: 'lvm.lvcreate',
  summary: 'Make a logical volume.',
  effect: 'writes',
  params: { lvname, vgname, ...LOGICAL_VOLUME, ...moreOptions('lvcreate') },
  examples: ['lvm.lvcreate www data size=10G'],
  run: (args, context) => context.use(volumes).write.createVolume(args.lvname, args.vgname, args),
})

export const lvremove = defineFunction({
  name: 'lvm.lvremove',
  summary: 'Remove a logical volume.',
  effect: 'writes',
  params: { lvname, vgname, force: defaulted(flag, true, 'Even if it is active.') },
  async run(args, context) {
    await context.use(volumes).write.removeVolume(args.vgname, args.lvname, args.force)
    return `Logical volume "${args.lvname}" successfully removed`
  },
})

function resizing(program: 'lvresize' | 'lvextend', done: string, summary: string) {
  return defineFunction({
    name: `lvm.${program}`,
    summary,
    effect: 'writes',
    params: {
      size: defaulted(text, '', 'Such as `10G`, or `+1G` for so much more.'),
      lvpath: required(word, 'The volume, as `/dev/group/name`.'),
      extents: SIZE.extents,
      force: defaulted(flag, false, 'Answer yes to whatever LVM asks.'),
      resizefs: defaulted(flag, false, 'Resize its file system too.'),
    },
    async run(args, context) {
      await context.use(volumes).write.resizeVolume(program, args.lvpath, args)
      return { [`Output from ${program}`]: `Logical volume "${args.lvpath}" successfully ${done}.` }
    },
  })
}

export const lvresize = resizing('lvresize', 'resized', 'Change the size of a logical volume.')
export const lvextend = resizing('lvextend', 'extended', 'Make a logical volume larger.')
