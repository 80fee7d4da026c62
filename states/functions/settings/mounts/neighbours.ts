import { POINT } from '../../../../modules/settings/mounts/params.ts'
import type { Probe } from '../../../api/state.ts'
import { otherStates } from '../../lowstate.ts'

/** The mount points that the run's other states keep. */
export function otherMountPoints(probe: Probe): string[] {
  return [
    ...otherStates(probe, ['mount.mounted'], POINT).map(({ name }) => name),
    ...otherStates(probe, ['mount.fstab_present'], { fs_file: POINT.name }).map(({ fs_file }) => fs_file),
  ]
}
