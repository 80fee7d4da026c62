import { beaconSettings } from '../../../modules/agent/background-entries.ts'
import { asList, beacons, notSavedReason } from '../../../modules/agent/saved-beacons.ts'
import { defaulted, keywords, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { equals, isTruthy } from '../../../shared/data/values/compare.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { converged, planWrite, refused } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'

const name = required(text, 'The beacon.')
const save = defaulted(flag, false, 'Has no effect: beacons are always saved.')

async function settingsOf(beacon: string, probe: Probe): Promise<Dict | undefined> {
  const spec = (await probe.read(beacons).inForce()).get(beacon)
  return spec === undefined ? undefined : beaconSettings(spec)
}

export const present = defineState({
  name: 'beacon.present',
  summary: 'Keep a beacon running on the minion.',
  examples: ["diskusage: {beacon.present: [{'/': 90%}, {interval: 60}]}"],
  params: { name, save, settings: keywords('Its settings, as in the `beacons` option.') },
  async plan(args, probe) {
    const old = await settingsOf(args.name, probe)
    const wanted = args.settings.copy()
    // Otherwise this state and `beacon.disabled` would undo each other on every run.
    if (old?.has('enabled') && !wanted.has('enabled')) wanted.set('enabled', old.get('enabled') ?? null)
    if (old !== undefined && equals(old, wanted)) return converged(`Job ${args.name} in correct state`)
    await probe.read(beacons).requireKind(args.name, wanted)
    return planWrite(
      {
        comment: `Beacon ${args.name} would be ${old ? 'modified' : 'added'}`,
        done: old ? `Modifying ${args.name} in beacons` : `Adding ${args.name} to beacons`,
        changes: new Map([[args.name, old ? { old: asList(old), new: asList(wanted) } : 'added']]),
      },
      (host) => host.write(beacons).put(args.name, wanted),
    )
  },
})

export const absent = defineState({
  name: 'beacon.absent',
  summary: 'Remove a beacon that `beacon.present` or `beacons.add` made.',
  params: { name, save },
  async plan(args, probe) {
    if ((await settingsOf(args.name, probe)) === undefined) return converged(`${args.name} not configured in beacons`)
    if (!probe.read(beacons).isSaved(args.name)) return refused(notSavedReason(args.name))
    return planWrite(
      {
        comment: `Beacon ${args.name} would be removed`,
        done: `Removed ${args.name} from beacons`,
        changes: new Map([[args.name, 'removed']]),
      },
      (host) => host.write(beacons).remove(args.name),
    )
  },
})

function switched(state: 'enabled' | 'disabled') {
  const on = state === 'enabled'
  return defineState({
    name: `beacon.${state}`,
    summary: `Keep a beacon turned ${on ? 'on' : 'off'}, wherever it is configured.`,
    params: { name },
    async plan(args, probe) {
      const settings = await settingsOf(args.name, probe)
      if (settings === undefined) return converged(`${args.name} not a configured beacon`)
      if (isTruthy(settings.get('enabled') ?? true) === on) return converged(`Beacon ${args.name} is already ${state}`)
      return planWrite(
        {
          comment: `Beacon ${args.name} would be ${state}`,
          done: `Beacon ${args.name} is now ${state}`,
          changes: new Map([[args.name, state]]),
        },
        (host) => host.write(beacons).setEnabled(args.name, on),
      )
    },
  })
}

export const enabled = switched('enabled')
export const disabled = switched('disabled')
