import { hostFiles } from '../../../../modules/files/backend.ts'
import { type ActiveMount, missingOptions } from '../../../../modules/settings/mounts/active.ts'
import { mounts } from '../../../../modules/settings/mounts/backend.ts'
import { setEntry } from '../../../../modules/settings/mounts/fstab.ts'
import { AS_USER, ENTRY_PARAMS, entryOf, MKMNT, optionList } from '../../../../modules/settings/mounts/params.ts'
import { type Args, defaulted } from '../../../../shared/data/params/params.ts'
import { flag, listOf, mapOf, oneOrMore, text } from '../../../../shared/data/params/types.ts'
import { compileRegex } from '../../../../shared/data/python/regex.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { blocked, converged, planWrite } from '../../../api/plan.ts'
import { defineState, type Host, type Probe } from '../../../api/state.ts'
import { otherMountPoints } from './neighbours.ts'

const UNSEEN_OPTIONS = defaulted(
  optionList,
  [],
  'Options that the kernel does not show, and that are no reason to mount again.',
)

const PARAMS = {
  ...ENTRY_PARAMS,
  ...MKMNT,
  persist: defaulted(flag, true, 'Keeps an entry in fstab too.'),
  mount: defaulted(flag, true, 'False only keeps the entry.'),
  ...AS_USER,
  device_name_regex: defaulted(oneOrMore(text), [], 'Patterns for other names under which the device may be mounted.'),
  hidden_opts: UNSEEN_OPTIONS,
  extra_mount_invisible_options: UNSEEN_OPTIONS,
  extra_mount_invisible_keys: UNSEEN_OPTIONS,
  extra_mount_ignore_fs_keys: defaulted(mapOf(listOf(text)), new Dict(), 'The same, by type of file system.'),
  extra_mount_translate_options: defaulted(mapOf(text), new Dict(), 'How the kernel spells an option.'),
  bind_mount_copy_active_opts: defaulted(flag, true, 'Has no effect: fstab gets the options as they are given.'),
}

type Wanted = Args<typeof PARAMS>

/** What has to happen to the running system. */
interface Step {
  readonly changes: { umount?: string; mount?: true; mkmnt?: true }
  readonly comment: string
  readonly done: string
  apply(host: Host): Promise<unknown>
}

export const mounted = defineState({
  name: 'mount.mounted',
  summary: 'Keep a file system mounted, and in fstab. It is remounted when a watched state changes.',
  params: PARAMS,
  examples: ['/srv/data: {mount.mounted: [{device: /dev/sdb1}, {fstype: ext4}, {mkmnt: true}]}'],
  async plan(wanted, probe) {
    const { name, config } = wanted
    const read = probe.read(mounts)
    const fstab = wanted.persist
      ? setEntry(await read.fstab(config), entryOf(wanted), wanted.match_on, otherMountPoints(probe))
      : undefined
    const persist = fstab && { new: 'new', change: 'update', present: undefined }[fstab.status]
    const step = await nextStep(wanted, probe)
    if (typeof step === 'string') return blocked(step, { mount: true, persist })
    const settled = wanted.mount ? 'Target was already mounted' : `${name} was left as it is`
    if (step === undefined && persist === undefined)
      return converged(`${settled}${fstab ? '. Entry already exists in the fstab.' : ''}`)
    const entry = persist === 'new' ? 'Added new entry to the fstab.' : 'Updated the entry in the fstab.'
    return planWrite(
      {
        comment: `${step?.comment ?? settled}${persist ? `. The entry in ${config} would be written.` : ''}`,
        done: `${step?.done ?? settled}${persist ? `. ${entry}` : ''}`,
        changes: { ...step?.changes, persist },
      },
      async (host) => {
        await step?.apply(host)
        if (fstab && persist) await host.write(mounts).editFstab(config, () => fstab.text)
      },
    )
  },
  react(wanted) {
    const { name } = wanted
    if (!wanted.mount) return converged(`${name} was left as it is`)
    const changes = { umount: 'Forced remount because a watched state changed' }
    return planWrite({ comment: `${name} would be remounted`, done: `${name} remounted`, changes }, (host) =>
      host.write(mounts).remount(wanted),
    )
  },
})

/** Text says what the host lacks. */
async function nextStep(wanted: Wanted, probe: Probe): Promise<Step | string | undefined> {
  const { name, user, mkmnt } = wanted
  const read = probe.read(mounts)
  const lacksPoint = probe.read(hostFiles).stat(name) === undefined
  if (!wanted.mount) {
    if (!lacksPoint || !mkmnt) return undefined
    const apply = (host: Host) => host.write(hostFiles).makeDirectories(name, { user })
    return {
      changes: { mkmnt: true },
      comment: `${name} would be created, but not mounted`,
      done: `${name} was created, not mounted`,
      apply,
    }
  }
  const device = await read.resolve(wanted.device)
  if (device === undefined) return `Unable to find the device ${wanted.device}`
  const active = read.at(name)
  if (active !== undefined && (await isWantedSource(wanted, active, device, probe))) return optionsStep(wanted, active)
  if (lacksPoint && !mkmnt) return 'Mount directory is not present'
  // Asked before anything is unmounted to make way for it.
  if (/^\/[^/]/.test(device) && probe.read(hostFiles).stat(device) === undefined)
    return `${wanted.device} does not exist`
  return {
    changes: {
      umount:
        active && `Forced unmount because devices don't match. Wanted: ${wanted.device}, current: ${active.device}`,
      mount: true,
    },
    comment: `${name} would be ${active ? 'unmounted and ' : ''}mounted`,
    done: 'Target was successfully mounted',
    async apply(host) {
      if (active) await host.write(mounts).unmount(name, user)
      await host.write(mounts).mount(wanted)
    },
  }
}

async function isWantedSource(wanted: Wanted, active: ActiveMount, device: string, probe: Probe): Promise<boolean> {
  // The source of a tmpfs is a mere label, and unmounting it would lose its files.
  if (wanted.fstype === 'tmpfs' && active.fstype === 'tmpfs') return true
  if (wanted.device_name_regex.some((pattern) => compileRegex(pattern).match(active.device))) return true
  return probe.read(mounts).comesFrom(wanted.name, active, device)
}

function optionsStep(wanted: Wanted, active: ActiveMount): Step | undefined {
  const { fstype, hidden_opts, extra_mount_invisible_options, extra_mount_invisible_keys } = wanted
  const ignored = [
    ...hidden_opts,
    ...extra_mount_invisible_options,
    ...extra_mount_invisible_keys,
    ...(wanted.extra_mount_ignore_fs_keys.get(fstype) ?? []),
  ]
  const missing = missingOptions(wanted.opts, active, { ignored, translations: wanted.extra_mount_translate_options })
  if (missing.length === 0) return undefined
  const cannotRemount = /^(nfs|cvfs|fuse)/.test(fstype)
  const reason = `because options (${missing.sort().join(',')}) changed`
  return {
    changes: { umount: `Forced ${cannotRemount ? 'unmount and mount' : 'remount'} ${reason}` },
    comment: `Remount would be forced ${reason}`,
    done: 'Target was successfully mounted',
    async apply(host) {
      if (!cannotRemount) return host.write(mounts).remount(wanted)
      await host.write(mounts).unmount(wanted.name, wanted.user)
      await host.write(mounts).mount(wanted)
    },
  }
}
