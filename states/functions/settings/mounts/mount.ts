import { hostFiles } from '../../../../modules/files/backend.ts'
import { mounts } from '../../../../modules/settings/mounts/backend.ts'
import { parseFstab, removeEntries, setEntry } from '../../../../modules/settings/mounts/fstab.ts'
import { AS_USER, deviceName, ENTRY_PARAMS, entryOf, FSTAB, POINT } from '../../../../modules/settings/mounts/params.ts'
import { defaulted, keywords, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, oneOf } from '../../../../shared/data/params/types.ts'
import { blocked, change, converged, planWrite } from '../../../api/plan.ts'
import { defineState, type Probe } from '../../../api/state.ts'
import { otherMountPoints } from './neighbours.ts'

export { mounted } from './mounted.ts'

const FSTAB_ENTRY = {
  name: ENTRY_PARAMS.device,
  fs_file: POINT.name,
  mount_by: optional(oneOf('device', 'label', 'uuid', 'partlabel', 'partuuid'), 'How fstab names the device.'),
  ...FSTAB,
}

export const unmounted = defineState({
  name: 'mount.unmounted',
  summary: 'Keep a mount point unmounted.',
  params: {
    ...POINT,
    device: optional(deviceName, 'Takes only the entry with this device out of fstab.'),
    ...FSTAB,
    persist: defaulted(flag, false, 'Keeps it out of fstab too.'),
    ...AS_USER,
    ignored: keywords('The other arguments of `mount.mounted`, which have no effect.'),
  },
  async plan({ name, device, config, persist, user }, probe) {
    const read = probe.read(mounts)
    const isMounted = read.at(name) !== undefined
    const fstab = persist ? await read.fstab(config) : ''
    const purges = removeEntries(fstab, name, device) !== fstab
    if (!isMounted && !purges) return converged('Target was already unmounted')
    return planWrite(
      {
        comment: `Mount point ${name} ${isMounted ? 'is mounted but should not be' : `needs to be purged from ${config}`}`,
        done: `Target was ${isMounted ? 'successfully' : 'already'} unmounted${purges ? '. Removed target from fstab' : ''}`,
        changes: { umount: isMounted || undefined, persist: purges ? 'purged' : undefined },
      },
      async (host) => {
        if (isMounted) await host.write(mounts).unmount(name, user)
        if (purges) await host.write(mounts).editFstab(config, (text) => removeEntries(text, name, device))
      },
    )
  },
})

export const swap = defineState({
  name: 'mount.swap',
  summary: 'Keep a swap area in use.',
  params: {
    name: required(deviceName, 'The swap file or device.'),
    persist: defaulted(flag, true, 'Keeps an entry in fstab too.'),
    ...FSTAB,
  },
  async plan({ name, persist, config }, probe) {
    const read = probe.read(mounts)
    const path = await read.resolve(name)
    const stats = path === undefined ? undefined : probe.read(hostFiles).stat(path)
    if (path === undefined || stats === undefined) return blocked(`Swap ${name} does not exist`, { swap: name })
    const isActive = (await read.swaps()).has(path)
    const listed = parseFstab(persist ? await read.fstab(config) : '').filter(({ fstype }) => fstype === 'swap')
    const adds = persist && !(await Promise.all(listed.map(({ device }) => read.resolve(device)))).includes(path)
    if (isActive && !adds) return converged(`Swap ${name} already active`)
    const entry = entryOf({ name: 'none', device: name, fstype: 'swap', opts: [], dump: 0, pass_num: 0 })
    const persisted = { persist: adds ? 'new' : undefined }
    return change({
      comment: `Swap ${name} is set to be ${isActive ? 'added to the fstab' : 'activated'}`,
      // The kernel decides the size and the priority.
      changes: isActive ? persisted : { type: stats.isFile() ? 'file' : 'partition', ...persisted },
      async apply(host) {
        if (!isActive) await host.write(mounts).swapOn(name)
        if (adds) await host.write(mounts).editFstab(config, (text) => setEntry(text, entry, []).text)
        return {
          comment: `Swap ${name} ${isActive ? 'already active' : 'activated'}${adds ? '. Added new entry to the fstab.' : ''}`,
          changes: { ...(isActive ? {} : (await read.swaps()).get(path)), ...persisted },
        }
      },
    })
  },
})

export const fstabPresent = defineState({
  name: 'mount.fstab_present',
  summary: 'Keep an entry in fstab.',
  params: {
    ...FSTAB_ENTRY,
    fs_vfstype: ENTRY_PARAMS.fstype,
    fs_mntops: ENTRY_PARAMS.opts,
    fs_freq: ENTRY_PARAMS.dump,
    fs_passno: ENTRY_PARAMS.pass_num,
    mount: defaulted(flag, true, 'Mounts an entry that is new.'),
    match_on: ENTRY_PARAMS.match_on,
    not_change: defaulted(flag, false, 'Leaves an entry that exists as it is.'),
    fs_mount: defaulted(flag, true, 'Has no effect on Linux.'),
  },
  async plan(args, probe) {
    const { fs_file: name, fs_vfstype: fstype, config } = args
    const read = probe.read(mounts)
    const device = await deviceAs(probe, args.name, args.mount_by)
    if (device === undefined) return blocked(`${args.name} has no ${args.mount_by}`, { persist: 'new' })
    const entry = entryOf({ name, device, fstype, opts: args.fs_mntops, dump: args.fs_freq, pass_num: args.fs_passno })
    const { status, text } = setEntry(await read.fstab(config), entry, args.match_on, otherMountPoints(probe))
    if (status === 'present' || (status === 'change' && args.not_change))
      return converged(`${name} entry was already in ${config}.`)
    const changes = { persist: status }
    const mountsIt = args.mount && status === 'new' && fstype !== 'swap' && read.at(name) === undefined
    if (mountsIt && probe.read(hostFiles).stat(name) === undefined)
      return blocked(`The mount point ${name} does not exist`, changes)
    const verb = status === 'new' ? 'added' : 'updated'
    return planWrite(
      { comment: `${name} entry will be ${verb} in ${config}.`, done: `${name} entry ${verb} in ${config}.`, changes },
      async (host) => {
        // An entry that cannot be mounted could stop the next boot, so it is tried first.
        if (mountsIt) await host.write(mounts).mount({ name, device, fstype, opts: args.fs_mntops })
        await host.write(mounts).editFstab(config, () => text)
      },
    )
  },
})

export const fstabAbsent = defineState({
  name: 'mount.fstab_absent',
  summary: 'Keep an entry out of fstab.',
  params: FSTAB_ENTRY,
  async plan({ name, fs_file, mount_by, config }, probe) {
    const device = (await deviceAs(probe, name, mount_by)) ?? name
    const before = await probe.read(mounts).fstab(config)
    const after = removeEntries(before, fs_file, device)
    if (after === before) return converged(`${fs_file} entry is already missing in ${config}.`)
    return planWrite(
      {
        comment: `${fs_file} entry will be removed from ${config}.`,
        done: `${fs_file} entry removed from ${config}.`,
        changes: { persist: 'removed' },
      },
      (host) => host.write(mounts).editFstab(config, () => after),
    )
  },
})

async function deviceAs(probe: Probe, device: string, by: string | undefined): Promise<string | undefined> {
  if (by === undefined || device.startsWith(`${by.toUpperCase()}=`)) return device
  const path = await probe.read(mounts).resolve(device)
  if (by === 'device' || path === undefined) return path
  const value = await probe.read(mounts).tagOf(path, by.toUpperCase())
  return value && `${by.toUpperCase()}=${value}`
}
