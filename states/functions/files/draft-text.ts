import { dirname } from 'node:path'
import { hostFiles } from '../../../modules/files/backend.ts'
import type { Permissions } from '../../../modules/files/host/permissions.ts'
import { describeDifference } from '../../../modules/files/text/diff.ts'
import type { Host, Probe } from '../../api/state.ts'

export interface DraftOptions extends Permissions {
  /** Makes missing parent folders, with these permissions. */
  readonly parents?: Permissions
}

/** A new version of a file, not yet written. */
export interface Draft {
  readonly isNew: boolean
  readonly diff: string
  save(host: Host): Promise<void>
}

/** Plans "this file should now read so". Undefined if it does already; the permissions apply only when it is saved. */
export function draftText(probe: Probe, path: string, text: string, options: DraftOptions = {}): Draft | undefined {
  const before = probe.read(hostFiles).bytes(path)
  const after = Buffer.from(text)
  if (before?.equals(after)) return undefined
  return {
    isNew: before === undefined,
    diff: describeDifference(before ?? Buffer.alloc(0), after),
    async save(host) {
      const write = host.write(hostFiles)
      if (options.parents !== undefined) await write.makeDirectories(dirname(path), options.parents)
      await write.replace(path, after, options)
    },
  }
}
