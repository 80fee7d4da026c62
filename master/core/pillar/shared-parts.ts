import { type Place, Variants } from '../../../modules/pillar/compile/variants.ts'
import type { CacheBudget } from './cache-budget.ts'
import { describeInput } from './inputs.ts'
import type { Answer, PartRequest, Render, Renders } from './renders.ts'

/** One lost render may be down to its minion's grains. Past this many, the others fail too rather than queue up to hang. */
const MAX_LOST_RENDERS = 2

/**
 * Pure renders, shared between all the minions whose inputs agree. A render that reached an impure call is kept as
 * well: it has no data, but tells the next request not to look for any here.
 */
export class SharedParts {
  readonly #variants: Variants<Render>
  readonly #underWay = new Map<string, Promise<Render>>()

  constructor(
    memory: CacheBudget,
    private readonly renders: Renders,
  ) {
    this.#variants = new Variants(memory)
  }

  async answer(request: PartRequest): Promise<Answer> {
    let lost = 0
    for (;;) {
      const place = this.#variants.find(request.key, request.values)
      let why = whyMissing(place)
      if (place.leaf !== undefined && mayServe(place.leaf, request)) {
        const outdated = await this.renders.whyOutdated(place.leaf, request)
        if (outdated === undefined && hasFailed(place.leaf)) return { render: place.leaf, status: 'joined', why }
        if (outdated === undefined) return { render: place.leaf, status: 'reused', why: 'nothing that it read changed' }
        if (this.#variants.find(request.key, request.values).leaf !== place.leaf) continue
        why = outdated
      }
      const underWay = this.#underWay.get(place.key)
      if (underWay === undefined) return { render: await this.#render(place.key, request), status: 'rendered', why }
      // What that render reads is not known yet. If it turns out not to fit, it will have shown the way to a better place.
      const render = await underWay
      const fits =
        render.readings === undefined
          ? ++lost >= MAX_LOST_RENDERS
          : (await this.renders.whyOutdated(render, request)) === undefined
      if (fits) return { render, status: 'joined', why }
    }
  }

  #render(place: string, request: PartRequest): Promise<Render> {
    const underWay = this.renders
      .run(request, true)
      .then((render) => {
        if (render.readings !== undefined)
          this.#variants.add(request.key, render.readings.inputs, request.values, render, render.bytes)
        return render
      })
      .finally(() => this.#underWay.delete(place))
    this.#underWay.set(place, underWay)
    return underWay
  }
}

function hasFailed({ result, impurity }: Render): boolean {
  return 'reason' in result && impurity === undefined
}

/** A failure is not cached. It answers only the crowd that had already arrived, some of whom get this far after it has ended. */
function mayServe(render: Render, { arrivedAt }: PartRequest): boolean {
  return !hasFailed(render) || arrivedAt < render.finishedAt
}

function whyMissing({ after }: Place<Render>): string {
  return after === undefined
    ? 'it was not in the cache'
    : `the cache had no render for this value of ${describeInput(after)}`
}
