import { absolutePath, word } from '../../../modules/api/argument-types.ts'
import { hostFiles } from '../../../modules/files/backend.ts'
import { blockDevices, wouldOverwrite } from '../../../modules/storage/blockdev/backend.ts'
import { creationFlags, groupIn, volumes } from '../../../modules/storage/lvm/backend.ts'
import { bytesOf, devices, flagsFor, LOGICAL_VOLUME, moreOptions } from '../../../modules/storage/lvm/params.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { blocked, change, converged, type Plan, planWrite, refused, whenReachable } from '../../api/plan.ts'
import { defineState, type Host, type Probe } from '../../api/state.ts'

const DEVICE = { name: required(absolutePath, 'The device.') }
const GROUP = { name: required(word, 'The volume group.') }
const VOLUME = { name: required(word, 'The logical volume.'), vgname: required(word, 'Its volume group.') }
const force = defaulted(flag, false, 'Wipe any file system that a new device holds.')

/** Why a device cannot become a physical volume, if it cannot. */
async function obstacleTo(device: string, wipes: boolean, changes: Plain, probe: Probe): Promise<Plan | undefined> {
  if (probe.read(hostFiles).stat(device) === undefined) return blocked(`${device} does not exist`, changes)
  const held = wipes ? '' : await probe.read(blockDevices).contents(device)
  return held === '' ? undefined : refused(wouldOverwrite(device, held))
}

/** The real run reports all that LVM says of the new thing, and a dry run only its name. */
function planCreation(noun: string, name: string, create: (host: Host) => Promise<Plain>): Plan {
  return change({
    comment: `${noun} ${name} is set to be created`,
    changes: { created: name },
    apply: async (host) => ({ comment: `Created ${noun} ${name}`, changes: { created: await create(host) } }),
  })
}

function planRemoval(noun: string, name: string, removed: Plain, remove: (host: Host) => Promise<unknown>): Plan {
  return planWrite(
    { comment: `${noun} ${name} is set to be removed`, done: `Removed ${noun} ${name}`, changes: { removed } },
    remove,
  )
}

export const pvPresent = defineState({
  name: 'lvm.pv_present',
  summary: 'Keep a device a physical volume.',
  params: { ...DEVICE, force, ...moreOptions('pvcreate') },
  plan: ({ name, force, options }, probe) =>
    whenReachable(async () => {
      flagsFor('pvcreate', options)
      if ((await probe.read(volumes).groupOf(name)) !== undefined)
        return converged(`Physical Volume ${name} already present`)
      const changes = { created: true }
      return (
        (await obstacleTo(name, force, changes, probe)) ??
        planWrite(
          { comment: `Physical Volume ${name} is set to be created`, done: `Created Physical Volume ${name}`, changes },
          (host) => host.write(volumes).createPhysical([name], force, options),
        )
      )
    }),
})

export const pvAbsent = defineState({
  name: 'lvm.pv_absent',
  summary: 'Remove a physical volume that is in no group.',
  params: DEVICE,
  plan: ({ name }, probe) =>
    whenReachable(async () => {
      const group = await probe.read(volumes).groupOf(name)
      if (group === undefined) return converged(`Physical Volume ${name} does not exist`)
      if (group !== '') return blocked(`${name} is part of ${group}`, { removed: true })
      return planRemoval('Physical Volume', name, true, (host) => host.write(volumes).removePhysical([name]))
    }),
})

export const vgPresent = defineState({
  name: 'lvm.vg_present',
  summary: 'Keep a volume group with at least these devices.',
  params: { ...GROUP, devices: defaulted(devices, [], 'Its devices.'), force, ...moreOptions('vgcreate') },
  examples: ['data: {lvm.vg_present: [{devices: [/dev/sdb, /dev/sdc]}]}'],
  plan: ({ name, devices, force, options }, probe) =>
    whenReachable(async () => {
      flagsFor('vgcreate', options)
      const read = probe.read(volumes)
      const exists = await read.hasGroup(name)
      const missing: string[] = []
      for (const device of devices) {
        const group = await read.groupOf(device)
        if (group === name) continue
        if (group) return refused(`${device} is part of ${group}`)
        const expected = exists ? { [device]: `added to ${name}` } : { created: name }
        const obstacle = group === undefined ? await obstacleTo(device, force, expected, probe) : undefined
        if (obstacle !== undefined) return obstacle
        missing.push(device)
      }
      if (missing.length === 0)
        return exists
          ? converged(`Volume Group ${name} already present`)
          : refused(`Volume Group ${name} needs devices`)
      if (!exists)
        return planCreation('Volume Group', name, (host) =>
          host.write(volumes).createGroup(name, missing, force, options),
        )
      return planWrite(
        {
          comment: `Volume Group ${name} is set to be extended`,
          done: `Extended Volume Group ${name}`,
          changes: new Map(missing.map((device) => [device, `added to ${name}`])),
        },
        (host) => host.write(volumes).extendGroup(name, missing, force),
      )
    }),
})

export const vgAbsent = defineState({
  name: 'lvm.vg_absent',
  summary: 'Remove a volume group, with all its logical volumes.',
  params: GROUP,
  plan: ({ name }, probe) =>
    whenReachable(async () => {
      if (!(await probe.read(volumes).hasGroup(name))) return converged(`Volume Group ${name} already absent`)
      return planRemoval('Volume Group', name, `Volume group "${name}" successfully removed`, (host) =>
        host.write(volumes).removeGroup(name, true),
      )
    }),
})

export const lvPresent = defineState({
  name: 'lvm.lv_present',
  summary: 'Keep a logical volume of a size. One that was given a share, such as `100%FREE`, is never resized.',
  params: {
    ...VOLUME,
    ...LOGICAL_VOLUME,
    resizefs: defaulted(flag, false, 'Resize its file system with it.'),
    ...moreOptions('lvcreate'),
  },
  examples: ['www: {lvm.lv_present: [{vgname: data}, {size: 10G}, {resizefs: true}]}'],
  plan: (args, probe) =>
    whenReachable(async () => {
      const { vgname, size, extents, snapshot } = args
      if (size && extents) return refused('Only one of extents or size can be specified.')
      const bytes = size ? bytesOf(size) : undefined
      const [read, group, name] = [probe.read(volumes), groupIn(vgname), snapshot ?? args.name]
      const current = await read.volume(group, name)
      if (current === undefined) {
        const volume = { ...args, snapshot: snapshot && args.name }
        creationFlags(name, vgname, volume)
        if (!(await read.hasGroup(group))) return blocked(`Volume Group ${group} does not exist`, { created: name })
        return planCreation('Logical Volume', name, (host) => host.write(volumes).createVolume(name, vgname, volume))
      }

      const present = converged(`Logical Volume ${name} already present`)
      if (bytes === undefined && !/^\d+$/.test(extents ?? '')) return present
      // LVM rounds a size up to whole extents, and to the same number of them on each stripe.
      const wanted = bytes === undefined ? Number(extents) : Math.ceil(bytes / current.extentBytes)
      if (wanted <= current.extents && current.extents < wanted + current.stripes) return present
      if (wanted < current.extents && !args.force)
        return refused("To reduce a Logical Volume option 'force' must be True.")
      const path = `/dev/${group}/${name}`
      return planWrite(
        {
          comment: `Logical Volume ${name} is set to be resized`,
          done: `Resized Logical Volume ${name}`,
          changes: { resized: { 'Output from lvresize': `Logical volume "${path}" successfully resized.` } },
        },
        (host) => host.write(volumes).resizeVolume('lvresize', path, args),
      )
    }),
})

export const lvAbsent = defineState({
  name: 'lvm.lv_absent',
  summary: 'Remove a logical volume.',
  params: VOLUME,
  plan: ({ name, vgname }, probe) =>
    whenReachable(async () => {
      const group = groupIn(vgname)
      if (!(await probe.read(volumes).volume(group, name))) return converged(`Logical Volume ${name} already absent`)
      return planRemoval('Logical Volume', name, `Logical volume "${name}" successfully removed`, (host) =>
        host.write(volumes).removeVolume(group, name, true),
      )
    }),
})
