import { hostFiles } from '../../../../modules/files/backend.ts'
import { openTextFile, type TextFile, type TextOptions } from '../../../../modules/files/host/text-file.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { change, converged, type Plan } from '../../../api/plan.ts'
import type { Probe } from '../../../api/state.ts'

export const FILE_NAME = required(text, 'The path of the file.')
export const NO_CHANGES = 'No changes needed to be made'

/** The state is blocked unless the file exists. */
export async function openExisting(probe: Probe, path: string, options: TextOptions): Promise<TextFile> {
  const file = await openTextFile(probe.read(hostFiles), path, options)
  if (!file.exists) throw new BrineError('unavailable', `${path}: file not found`)
  return file
}

export async function planEdit(
  file: TextFile,
  after: string,
  args: { backup: string; show_changes: boolean },
): Promise<Plan> {
  const revision = await file.revise(after)
  if (revision === undefined) return converged(NO_CHANGES)
  return change({
    comment: 'Changes would be made',
    changes: { diff: args.show_changes ? revision.diff : true },
    async apply(host) {
      await revision.save(host.write(hostFiles), { backup: args.backup })
      return { comment: 'Changes were made' }
    },
  })
}
