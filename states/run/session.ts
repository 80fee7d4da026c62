import type { Context } from '../../modules/api/context.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { PILLAR_OPTIONS } from '../../shared/config/pillar-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { STATE_OPTIONS } from '../../shared/config/state-options.ts'
import type { Args } from '../../shared/data/params/params.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { deepCopy } from '../../shared/data/values/convert.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { merge } from '../../shared/data/values/merge.ts'
import type { RenderScope } from '../../shared/templates/scope.ts'
import type { Chunk } from '../compile/lower.ts'
import { RETCODE, RunRefused } from '../compile/problems.ts'
import type { Ending } from './ending.ts'

export interface SessionRequest {
  readonly test?: boolean
  /** A dry run in which no state is even asked what it would do. */
  readonly mock?: boolean
  readonly saltenv?: string
  readonly pillarenv?: string
  /** Merged over the minion's pillar. */
  readonly pillar?: Dict
  /** Stands in for the minion's pillar, which is then not fetched. */
  readonly ownPillar?: Dict
}

/** What one call of a `state.*` function renders and runs in. */
export interface Session {
  readonly context: Context
  readonly scope: RenderScope
  readonly options: Args<typeof STATE_OPTIONS>
  readonly test: boolean
  readonly mock?: boolean
  /** Set where the run is pinned to one environment. */
  readonly saltenv?: string
  reloadPillar(): Promise<void>
  /** Stands around each call of a state, and may answer in its place. An orchestration keeps its journal so. */
  intercept?(call: StateCall, run: () => Promise<Ending>): Promise<Ending>
}

export interface StateCall {
  readonly chunk: Chunk
  /** False for a dry run, and for the prediction that a `prereq` needs. */
  readonly applies: boolean
}

export function pinnedSaltenv(request: SessionRequest, { opts }: Context): string | undefined {
  const configured = opts.get('saltenv')
  return request.saltenv ?? (typeof configured === 'string' ? configured : undefined)
}

export async function openSession(request: SessionRequest, parent: Context): Promise<Session> {
  const test = request.test ?? isTruthy(parent.opts.get('test'))
  const saltenv = pinnedSaltenv(request, parent)
  const pillarenv =
    request.pillarenv ?? (isTruthy(parent.opts.get('pillarenv_from_saltenv')) ? request.saltenv : undefined)
  const opts = parent.opts.copy().set('test', test)
  if (saltenv !== undefined) opts.set('saltenv', saltenv)
  if (pillarenv !== undefined) opts.set('pillarenv', pillarenv)

  async function fetchPillar(): Promise<Dict> {
    const fetched = request.ownPillar ?? (await parent.agent.fetchPillar({ saltenv, pillarenv }).catch(refusePillar))
    if (request.pillar === undefined) return fetched
    parent.environment.secrets?.addUnderKeys(request.pillar)
    const { pillar_source_merging_strategy: strategy, pillar_merge_lists: mergeLists } = readOptions(
      PILLAR_OPTIONS,
      opts,
    )
    return merge(fetched, deepCopy(request.pillar), { strategy, mergeLists })
  }

  const pillar = (await fetchPillar()).copy()
  const context = parent.derive({ opts, saltenv: saltenv ?? 'base', pillar: () => pillar })
  return {
    context,
    scope: await context.renderScope(),
    options: readOptions(STATE_OPTIONS, opts),
    test: test || request.mock === true,
    mock: request.mock,
    saltenv,
    async reloadPillar() {
      const fresh = await fetchPillar()
      pillar.clear()
      pillar.update(fresh)
    },
  }
}

function refusePillar(error: unknown): never {
  if (!(error instanceof BrineError)) throw error
  throw new RunRefused(['Pillar failed to render with the following messages:', error.message], RETCODE.pillar)
}
