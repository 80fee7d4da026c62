import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { oneOf, readAs, text } from '../../../shared/data/params/types.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { isMinionId } from '../../../shared/protocol/names.ts'
import { TARGET_TYPES, type TargetExpression } from '../../../shared/targeting/target-types.ts'
import { router } from '../http/exchange.ts'
import type { FleetSummary, MinionDetail, TargetPreview } from '../shapes.ts'
import { EVERY_MINION, type FleetSummaries } from '../views/fleet-summaries.ts'
import { jsonOf } from '../views/json.ts'

export function fleetRoutes(summaries: FleetSummaries) {
  return router()
    .get('/v1/fleet', async (c) =>
      c.json({ minions: await summaries.of(EVERY_MINION, c.var.session.master) } satisfies FleetSummary),
    )

    .get('/v1/targets', async (c) => {
      const { minions, unknown } = await c.var.session.master.ask('minions', {
        target: readAs(text, c.req.query('tgt') ?? null, "'tgt'"),
        targetType: readAs(oneOf(...TARGET_TYPES), c.req.query('tgt_type') ?? 'compound', "'tgt_type'"),
      })
      return c.json({ minions: minions.map(({ id }) => id), unknown } satisfies TargetPreview)
    })

    .get('/v1/minions/:id', async (c) => {
      const { master } = c.var.session
      const id = c.req.param('id')
      const target: TargetExpression = { target: id, targetType: 'list' }
      const [summary] = isMinionId(id) ? await summaries.of(target, master) : []
      if (summary === undefined) throw new BrineError('not_found', `there is no minion '${id}' that you may see`)
      const [found] = await master.ask('grains', target)
      const grains = jsonOf(found === undefined ? new Dict() : decodeDict(found.grains)) as MinionDetail['grains']
      return c.json<object>({ ...summary, grains } satisfies MinionDetail)
    })
}
