import { randomBytes } from 'node:crypto'
import { availableParallelism } from 'node:os'
import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import { type Verdict, verdictOf } from '../../../states/plan/verdict.ts'
import type { RunnerCaller } from '../runner.ts'
import type { SentMinion, SentVerdict, Setup, Work } from './compile/tasks.ts'
import { deployedTrees, treesAt } from './compile/trees.ts'
import { withExternalData } from './external.ts'
import { askMinions } from './live.ts'
import { PlanThread } from './thread.ts'

export interface PlanRequest extends TargetExpression {
  readonly from: string
  readonly to: string
  readonly saltenv?: string
  readonly pillarenv?: string
  readonly live: boolean
  /** In seconds. */
  readonly timeout: number
  readonly renderTimeout: number
}

export interface Plan {
  /** What `state.plan` returns. */
  readonly result: Dict
  readonly minions: number
  /** Whether any minion has an error that the old revision did not give it. */
  readonly breaks: boolean
}

type Threads = readonly [PlanThread, PlanThread]

/** A second thread has caches of its own to fill, which pays only from here on. */
const MINIONS_FOR_TWO_THREADS = 500

/** Each plan may take most of a gigabyte, and the API's process serves many callers. */
let lastPlan: Promise<unknown> = Promise.resolve()

export function makePlan(request: PlanRequest, caller: RunnerCaller): Promise<Plan> {
  const plan = lastPlan.then(() => planInTime(request, caller))
  lastPlan = plan.catch(() => {})
  return plan
}

async function planInTime(request: PlanRequest, caller: RunnerCaller): Promise<Plan> {
  const setup = await setUp(request, caller)
  const newThread = (): PlanThread => new PlanThread(setup, request.renderTimeout * 1000)
  const threads: Threads = [newThread(), newThread()]
  const done = new AbortController()
  const late = pause(request.timeout * 1000, done.signal).then((): never => {
    throw new BrineError('limit', `the plan was not ready within ${request.timeout} s; see timeout=`)
  })
  try {
    return await Promise.race([planWith(threads, setup, request, caller), late])
  } finally {
    done.abort()
    await Promise.all(threads.map((thread) => thread.close()))
  }
}

async function setUp(request: PlanRequest, { config }: RunnerCaller): Promise<Setup> {
  const settings = readPillarSettings(config.opts)
  const pinned = { saltenv: request.saltenv, pillarenv: request.pillarenv }
  const saltenv = pinned.saltenv ?? 'base'
  const pillarenv = pinned.pillarenv ?? (settings.pillarenv_from_saltenv ? saltenv : settings.pillarenv) ?? 'base'
  const environments = { saltenv, pillarenv }
  const deployed = await deployedTrees(settings)
  return {
    ...{ deployed, environments, pinned },
    from: await treesAt('from', request.from, deployed, environments, config),
    to: await treesAt('to', request.to, deployed, environments, config),
    opts: encodeValue(config.opts),
    settings: encodeValue(config.settings),
    salt: randomBytes(32),
    barred: [],
  }
}

async function planWith(all: Threads, setup: Setup, request: PlanRequest, caller: RunnerCaller): Promise<Plan> {
  const { target, targetType } = request
  const pages: (readonly Omit<SentMinion, 'external'>[])[] = []
  for await (const page of caller.master.stream('grains', { target, targetType })) pages.push(page)
  const ids = pages.flat().map(({ id }) => id)
  const threads = ids.length >= MINIONS_FOR_TWO_THREADS && availableParallelism() > 1 ? all : all.slice(0, 1)

  const judged = new Map<string, SentVerdict>()
  const askable: SentMinion[] = []
  const waiting = pages.values()
  async function judgeIn(thread: PlanThread): Promise<Work> {
    for (const page of waiting) {
      const minions = await withExternalData(page, caller.config, setup)
      const sent = await thread.ask('judge', minions)
      for (const verdict of sent) judged.set(verdict.id, verdict)
      askable.push(...minions.filter(({ id }) => judged.get(id)?.needsHost))
    }
    return thread.ask('work', null)
  }
  const work = await Promise.all(threads.map(judgeIn))

  // In the order of the ids, so that a group shows the lines of its first minion.
  const distinct = new Map<string, Verdict>()
  const verdicts = new Map<string, Verdict>()
  for (const { id, kind, key, details } of ids.flatMap((each) => judged.get(each) ?? []))
    verdicts.set(
      id,
      remember(distinct, key, () => ({ kind, key, details: decodeDict(details) })),
    )
  if (request.live && askable.length > 0) {
    for (const [id, answer] of await askMinions(askable, all[0], setup, caller)) {
      const calls = verdicts.get(id)?.details ?? new Dict()
      verdicts.set(id, typeof answer === 'string' ? verdictOf('unknown', calls.copy().set('note', answer)) : answer)
    }
  }
  return {
    result: Dict.of({ from: request.from, to: request.to }).update(grouped(verdicts)).set('work', totalOf(work)),
    breaks: [...verdicts.values()].some(({ kind, details }) => kind === 'broken' && !details.has('already_broken')),
    minions: verdicts.size,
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
