import { randomBytes } from 'node:crypto'
import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import { type Verdict, verdictOf } from '../../../states/plan/verdict.ts'
import type { RunnerCaller } from '../runner.ts'
import type { SentMinion } from './compile/tasks.ts'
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

const NO_GRAINS = verdictOf('unknown', Dict.of({ calls: [], note: 'the master has no grains for it' }))

/** Each plan may take most of a gigabyte, and the API's process serves many callers. */
let lastPlan: Promise<unknown> = Promise.resolve()

export function makePlan(request: PlanRequest, caller: RunnerCaller): Promise<Plan> {
  const plan = lastPlan.then(() => planNow(request, caller))
  lastPlan = plan.catch(() => {})
  return plan
}

async function planNow(request: PlanRequest, caller: RunnerCaller): Promise<Plan> {
  const { config } = caller
  const settings = readPillarSettings(config.opts)
  const pinned = { saltenv: request.saltenv, pillarenv: request.pillarenv }
  const saltenv = pinned.saltenv ?? 'base'
  const pillarenv = pinned.pillarenv ?? (settings.pillarenv_from_saltenv ? saltenv : settings.pillarenv) ?? 'base'
  const environments = { saltenv, pillarenv }
  const deployed = await deployedTrees(settings)
  const setup = {
    ...{ deployed, environments, pinned },
    from: await treesAt('from', request.from, deployed, environments, config),
    to: await treesAt('to', request.to, deployed, environments, config),
    opts: encodeValue(config.opts),
    settings: encodeValue(config.settings),
    salt: randomBytes(32),
  }
  const thread = new PlanThread(setup, request.renderTimeout * 1000)

  async function judgeAll(): Promise<Plan> {
    const { target, targetType } = request
    const stored: Omit<SentMinion, 'external'>[][] = []
    for await (const page of caller.master.stream('grains', { target, targetType })) stored.push([...page])
    const verdicts = new Map<string, Verdict>()
    const distinct = new Map<string, Verdict>()
    const askable: SentMinion[] = []
    for (const page of stored) {
      for (const { id } of page) verdicts.set(id, NO_GRAINS)
      const minions = await withExternalData(page.filter(hasGrains), config, settings, setup)
      for (const [index, { kind, key, details, needsHost }] of (await thread.ask('judge', minions)).entries()) {
        const minion = minions[index] as SentMinion
        verdicts.set(
          minion.id,
          remember(distinct, key, () => ({ kind, key, details: decodeDict(details) })),
        )
        if (needsHost) askable.push(minion)
      }
    }
    const work = fromPlain({ ...(await thread.ask('work', null)) })
    if (request.live && askable.length > 0) {
      for (const [id, answer] of await askMinions(askable, thread, setup, caller)) {
        const asked = verdicts.get(id) ?? NO_GRAINS
        verdicts.set(
          id,
          typeof answer === 'string' ? verdictOf('unknown', asked.details.copy().set('note', answer)) : answer,
        )
      }
    }
    const breaks = [...verdicts.values()].some(
      ({ kind, details }) => kind === 'broken' && !details.has('already_broken'),
    )
    const result = Dict.of({ from: request.from, to: request.to }).update(grouped(verdicts)).set('work', work)
    return { result, breaks, minions: verdicts.size }
  }

  const done = new AbortController()
  const late = pause(request.timeout * 1000, done.signal).then((): never => {
    throw new BrineError('limit', `the plan was not ready within ${request.timeout} s; see timeout=`)
  })
  try {
    return await Promise.race([judgeAll(), late])
  } finally {
    done.abort()
    await thread.close()
  }
}

/** A minion that has never connected has none, but for its id. */
function hasGrains({ grains }: { grains: Uint8Array }): boolean {
  return grains.length > 1000 || decodeDict(grains).size > 1
}

/** The largest group of each kind comes first. */
function grouped(verdicts: ReadonlyMap<string, Verdict>): Dict {
  const groups = new Map<string, { verdict: Verdict; minions: string[] }>()
  for (const [id, verdict] of verdicts) remember(groups, verdict.key, () => ({ verdict, minions: [] })).minions.push(id)
  const bySize = [...groups.values()].sort((a, b) => b.minions.length - a.minions.length)
  const ofKind = (kind: Verdict['kind']) => bySize.filter(({ verdict }) => verdict.kind === kind)
  const listed = (kind: Verdict['kind']): Dict[] =>
    ofKind(kind).map(({ verdict, minions }) => Dict.of({ minions }).update(verdict.details).set('minions', minions))
  return Dict.of({
    unchanged: ofKind('unchanged').flatMap(({ minions }) => minions),
    changed: listed('changed'),
    broken: listed('broken'),
    unknown: listed('unknown'),
  })
}
