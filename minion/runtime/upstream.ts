import type { PillarQuery, Progress } from '../../modules/api/agent.ts'
import type { Context } from '../../modules/api/context.ts'
import type { FleetAccess } from '../../modules/api/fleet.ts'
import type { FileSource } from '../../shared/files/file-source.ts'
import type { Dict } from '../../shared/values/dict.ts'

/** Where one job's files and pillar come from: a master, or this machine. */
export interface Upstream {
  readonly files: FileSource
  readonly fleet?: FleetAccess
  fetchPillar(query: PillarQuery, context: Context): Promise<Dict>
  grainsChanged(grains: Dict): Promise<void>
  report(progress: Progress): void
}
