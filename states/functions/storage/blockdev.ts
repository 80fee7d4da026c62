import { absolutePath } from '../../../modules/api/argument-types.ts'
import { hostFiles } from '../../../modules/files/backend.ts'
import { which } from '../../../modules/process/which.ts'
import { blockDevices, FORMATTING, TUNING, wouldOverwrite } from '../../../modules/storage/blockdev/backend.ts'
import { required } from '../../../shared/data/params/params.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { blocked, converged, planWrite, refused } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

const DEVICE = { name: required(absolutePath, 'The device.') }

export const tuned = defineState({
  name: 'blockdev.tuned',
  summary: "Keep a block device's read-ahead and read-only flag, until the next boot.",
  params: { ...DEVICE, ...TUNING },
  examples: ['/dev/sdb: {blockdev.tuned: [{read-ahead: 1024}]}'],
  async plan({ name, ...wanted }, probe) {
    if (wanted['read-only'] !== undefined && wanted['read-only'] === wanted['read-write'])
      return refused("'read-only' and 'read-write' contradict each other")
    if (!probe.read(hostFiles).stat(name)?.isBlockDevice())
      return blocked(`Changes to ${name} cannot be applied. Not a block device.`)
    const settings = await probe.read(blockDevices).settings(name)
    const comparisons = [
      ['read-ahead', Number(settings.get('getra'))],
      ['filesystem-read-ahead', Number(settings.get('getfra'))],
      ['read-only', settings.get('getro') === '1'],
      ['read-write', settings.get('getro') === '0'],
    ] as const
    const changes = new Map<string, string>()
    for (const [key, old] of comparisons) {
      const value = wanted[key] ?? old
      if (value !== old) changes.set(key, `Changed from ${str(old)} to ${str(value)}`)
    }
    if (changes.size === 0) return converged(`Block device ${name} already in correct state`)
    return planWrite(
      { comment: `Changes to ${name} will be applied`, done: `Block device ${name} successfully modified`, changes },
      (host) => host.write(blockDevices).tune(name, wanted),
    )
  },
})

export const formatted = defineState({
  name: 'blockdev.formatted',
  summary: 'Make a file system on a device, unless it has one of that type.',
  params: { ...DEVICE, ...FORMATTING },
  examples: ['/dev/data/www: {blockdev.formatted: [{fs_type: xfs}]}'],
  async plan(args, probe) {
    const { name, fs_type } = args
    if (probe.read(hostFiles).stat(name) === undefined)
      return blocked(`${name} does not exist`, { old: '', new: fs_type })
    const old = await probe.read(blockDevices).contents(name)
    const changes = { old, new: fs_type }
    if (old === (['fat', 'msdos'].includes(fs_type) ? 'vfat' : fs_type))
      return converged(`${name} already formatted with ${fs_type}`)
    if (old !== '' && !args.force) return refused(wouldOverwrite(name, old))
    if (which(`mkfs.${fs_type}`) === undefined)
      return blocked(`Invalid fs_type: ${fs_type}. There is no program mkfs.${fs_type}`, changes)
    return planWrite(
      {
        comment: `${name} will be formatted with ${fs_type}`,
        done: `${name} has been formatted with ${fs_type}`,
        changes,
      },
      (host) => host.write(blockDevices).format(name, args),
    )
  },
})
