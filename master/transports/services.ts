import type { PeerCall, PeerJob, PeerJobQuery, PeerOutcome, RunnerOutcome } from '../../shared/protocol/peer-calls.ts'
import type { MinionEvents } from '../core/events/minion-events.ts'
import type { GrainCache } from '../core/fleet/grain-cache.ts'
import type { Mine } from '../core/fleet/mine.ts'
import type { PushedFiles } from '../core/fleet/pushed-files.ts'
import type { JobService } from '../core/jobs/job-service.ts'
import type { Submitted } from '../core/jobs/submit.ts'
import type { MasterTops } from '../core/pillar/master-tops.ts'
import type { PillarRequests } from '../core/pillar/requests.ts'
import type { FileServer } from '../core/trees/file-server.ts'

/** Calls that the minion `id` makes under `peer` and `peer_run`. What those do not grant throws `denied`. */
export interface PeerService {
  publish(id: string, job: PeerJob): Promise<Submitted>
  /** Only of a job that this minion published. */
  results(id: string, query: PeerJobQuery): Promise<PeerOutcome[]>
  run(id: string, call: PeerCall): Promise<RunnerOutcome>
}

/** What the core does for a minion, through any transport. A transport passes in only ids that it has proved. */
export interface MinionServices {
  readonly jobs: Pick<JobService, 'owed' | 'claim' | 'progress' | 'report' | 'mustExpireFirst'>
  readonly grains: Pick<GrainCache, 'update' | 'has' | 'of'>
  readonly pillar: PillarRequests
  readonly tops: MasterTops
  readonly files: Pick<FileServer, 'begin' | 'revision' | 'manifest' | 'files'>
  readonly events: MinionEvents
  readonly mine: Mine
  readonly pushedFiles: PushedFiles
  readonly peer: PeerService
}
