import { randomBytes } from 'node:crypto'
import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { OwnEnvironments } from '../../../shared/protocol/grains-report.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import { type Verdict, verdictOf } from '../../../states/plan/verdict.ts'
import type { RunnerCaller } from '../runner.ts'
import type { Setup, Work } from './compile/tasks.ts'
import { judgeMinions, type StoredMinion, type Terms } from './fleet.ts'
import { commitsIn, treesOf } from './trees.ts'

export interface PlanRequest extends TargetExpression, OwnEnvironments, Terms {
  readonly from: string
  readonly to: string
  /** In seconds. */
  readonly timeout: number
}

export interface Plan {
  /** What `state.plan` returns. */
  readonly result: Dict
  readonly minions: number
  /** Whether any minion stops compiling. */
  readonly breaks: boolean
}

/** Minions that are configured with the same environments. */
interface Cohort {
  readonly pinned: OwnEnvironments
  readonly minions: StoredMinion[]
}

/** Each plan may take most of a gigabyte, and the API's process serves many callers. */
let lastPlan: Promise<unknown> = Promise.resolve()

export function makePlan(request: PlanRequest, caller: RunnerCaller): Promise<Plan> {
  const plan = lastPlan.then(() => planInTime(request, caller))
  lastPlan = plan.catch(() => {})
  return plan
}

async function planInTime(request: PlanRequest, caller: RunnerCaller): Promise<Plan> {
  const done = new AbortController()
  const late = pause(request.timeout * 1000, done.signal).then((): never => {
    throw new BrineError('limit', `the plan was not ready within ${request.timeout} s; see timeout=`)
  })
  return Promise.race([planFleet(request, caller, done.signal), late]).finally(() => done.abort())
}

async function planFleet(request: PlanRequest, caller: RunnerCaller, signal: AbortSignal): Promise<Plan> {
  const cohorts = await cohortsOf(request, caller)
  const salt = randomBytes(32)
  const found = new Map<string, Verdict>()
  const work: Work[] = []
  const commits = { from: new Map<string, Dict>(), to: new Map<string, Dict>() }
  const refusals: BrineError[] = []
  for (const { pinned, minions } of cohorts) {
    const setup = await setUp(request, pinned, salt, caller).catch((error: unknown) => {
      if (!hasCode(error, 'not_found')) throw error
      refusals.push(error)
      const verdict = verdictOf('unknown', Dict.of({ calls: [], note: error.message }))
      for (const { id } of minions) found.set(id, verdict)
      return undefined
    })
    if (setup === undefined) continue
    const judged = await judgeMinions(minions, setup, request, caller, signal)
    for (const [id, verdict] of judged.verdicts) found.set(id, verdict)
    work.push(...judged.work)
    for (const side of ['from', 'to'] as const)
      for (const commit of await commitsIn(setup[side], setup.environments))
        commits[side].set(JSON.stringify(commit), Dict.of({ ...commit }))
  }
  if (refusals.length > 0 && refusals.length === cohorts.length) throw refusals[0]

  const verdicts = new Map([...found].sort(([a], [b]) => (a < b ? -1 : 1)))
  const result = Dict.of({ from: request.from, to: request.to })
    .set('commits', Dict.of({ from: [...commits.from.values()], to: [...commits.to.values()] }))
    .update(grouped(verdicts))
    .set('work', totalOf(work))
  const breaks = [...found.values()].some(({ kind, details }) => kind === 'broken' && !details.has('already_broken'))
  return { result, breaks, minions: found.size }
}

async function cohortsOf(request: PlanRequest, { master }: RunnerCaller): Promise<Cohort[]> {
  const cohorts = new Map<string, Cohort>()
  for await (const page of master.stream('grains', { target: request.target, targetType: request.targetType })) {
    for (const { id, grains, environments: own } of page) {
      // What is not set arrives as null.
      const pinned = {
        saltenv: request.saltenv ?? own?.saltenv ?? undefined,
        pillarenv: request.pillarenv ?? own?.pillarenv ?? undefined,
      }
      remember(cohorts, JSON.stringify(pinned), () => ({ pinned, minions: [] })).minions.push({ id, grains })
    }
  }
  return [...cohorts.values()]
}

async function setUp(
  request: PlanRequest,
  pinned: OwnEnvironments,
  salt: Uint8Array,
  caller: RunnerCaller,
): Promise<Setup> {
  const { opts, settings } = caller.config
  const configured = readPillarSettings(opts)
  const saltenv = pinned.saltenv ?? 'base'
  const pillarenv = pinned.pillarenv ?? (configured.pillarenv_from_saltenv ? saltenv : configured.pillarenv) ?? 'base'
  const environments = { saltenv, pillarenv }
  return {
    ...(await treesOf(request, environments, caller)),
    ...{ environments, pinned, salt },
    opts: encodeValue(opts),
    settings: encodeValue(settings),
    barred: [],
  }
}

function totalOf(work: readonly Work[]): Dict {
  const total = new Dict()
  for (const [name, count] of work.flatMap(Object.entries<number>))
    total.set(name, Number(total.get(name) ?? 0) + count)
  return total
}

/** The largest group of each kind comes first. */
function grouped(verdicts: ReadonlyMap<string, Verdict>): Dict {
  const groups = new Map<string, { verdict: Verdict; minions: string[] }>()
  for (const [id, verdict] of verdicts) remember(groups, verdict.key, () => ({ verdict, minions: [] })).minions.push(id)
  const bySize = [...groups.values()].sort((a, b) => b.minions.length - a.minions.length)
  const ofKind = (kind: Verdict['kind']) => bySize.filter(({ verdict }) => verdict.kind === kind)
  // A minion's own answer must not be able to replace the list.
  const listed = (kind: Verdict['kind']): Dict[] =>
    ofKind(kind).map(({ verdict, minions }) => Dict.of({ minions }).update(verdict.details).set('minions', minions))
  return Dict.of({
    unchanged: ofKind('unchanged').flatMap(({ minions }) => minions),
    changed: listed('changed'),
    broken: listed('broken'),
    unknown: listed('unknown'),
  })
}
