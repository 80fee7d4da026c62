import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { oneOf, readAs, text } from '../../../shared/data/params/types.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { isMinionId } from '../../../shared/protocol/names.ts'
import { TARGET_TYPES, type TargetExpression } from '../../../shared/targeting/target-types.ts'
import { readObject } from '../http/bodies.ts'
import { type Exchange, router } from '../http/exchange.ts'
import type { FleetSummary, MinionDetail, TargetPreview } from '../shapes.ts'
import { DriftReports } from '../views/drift.ts'
import { EVERY_MINION, type FleetSummaries } from '../views/fleet-summaries.ts'
import { jsonOf } from '../views/json.ts'

export function fleetRoutes(summaries: FleetSummaries) {
  const drift = new DriftReports()
  return router()
    .get('/v1/fleet', async (c) =>
      c.json({ minions: await summaries.of(EVERY_MINION, c.var.session.master) } satisfies FleetSummary),
    )

    .get('/v1/targets', (c) => preview(c, Dict.of(c.req.query())))
    .post('/v1/targets', async (c) => preview(c, await readObject(c)))

    .get('/v1/drift', async (c) =>
      c.json<object>(await drift.of(targetIn(Dict.of({ tgt: '*', ...c.req.query() })), c.var.session)),
    )

    .get('/v1/minions/:id', async (c) => {
      const { master } = c.var.session
      const id = c.req.param('id')
      const target: TargetExpression = { target: id, targetType: 'list' }
      const [summary] = isMinionId(id) ? await summaries.of(target, master) : []
      if (summary === undefined) throw new BrineError('not_found', `there is no minion '${id}' that you may see`)
      const [found] = await master.ask('grains', target)
      const grains = jsonOf(found === undefined ? new Dict() : decodeDict(found.grains)) as MinionDetail['grains']
      return c.json<object>({
        ...summary,
        grains,
        grainsHidden: found === undefined || undefined,
      } satisfies MinionDetail)
    })
}

function targetIn(fields: Dict): TargetExpression {
  return {
    target: readAs(text, fields.get('tgt') ?? null, "'tgt'"),
    targetType: readAs(oneOf(...TARGET_TYPES), fields.get('tgt_type') ?? 'compound', "'tgt_type'"),
  }
}

async function preview(c: Exchange, fields: Dict): Promise<Response> {
  const { minions, unknown } = await c.var.session.master.ask('minions', targetIn(fields))
  return c.json({ minions: minions.map(({ id }) => id), unknown } satisfies TargetPreview)
}
