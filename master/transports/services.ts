import type { MinionEvents } from '../core/events/minion-events.ts'
import type { GrainCache } from '../core/fleet/grain-cache.ts'
import type { Mine } from '../core/fleet/mine.ts'
import type { JobService } from '../core/jobs/job-service.ts'
import type { PillarRequests } from '../core/pillar/requests.ts'
import type { FileServer } from '../core/trees/file-server.ts'

/** What the core does for a minion, through any transport. A transport passes in only ids that it has proved. */
export interface MinionServices {
  readonly jobs: Pick<JobService, 'owed' | 'claim' | 'progress' | 'report' | 'mustExpireFirst'>
  readonly grains: Pick<GrainCache, 'update' | 'has' | 'of'>
  readonly pillar: PillarRequests
  readonly files: Pick<FileServer, 'begin' | 'revision' | 'manifest' | 'files'>
  readonly events: MinionEvents
  readonly mine: Mine
}
