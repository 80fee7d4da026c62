import { HTTPException } from 'hono/http-exception'
import { coalesce } from '../../../shared/base/async/coalesce.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { readAs } from '../../../shared/data/params/types.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { diagnose } from '../../display/diagnosis.ts'
import { type Exchange, router } from '../http/exchange.ts'
import type { HealthHistory } from '../shapes.ts'
import { EVERY_MINION, type FleetSummaries } from '../views/fleet-summaries.ts'
import { type HealthSamples, SAMPLE_INTERVAL_MS } from '../views/health-samples.ts'
import { metricsOf } from '../views/metrics.ts'

export function healthRoutes({ master }: RunnerCaller, samples: HealthSamples, summaries: FleetSummaries) {
  // Anyone may ask, so however many do, the master is asked one question at a time.
  const probe = coalesce(() => master.ask('jobs', { limit: 1 }))

  return router()
    .get('/healthz', (c) => c.json({ status: 'ok' }))

    .get('/readyz', async (c) => {
      await probe().catch(() => {
        throw new HTTPException(503, { message: 'the master or its store is not answering' })
      })
      return c.json({ status: 'ready' })
    })

    .get('/metrics', async (c) => {
      authorize(c)
      const [health, minions] = await Promise.all([master.ask('health', {}), summaries.of(EVERY_MINION, master)])
      const registry = metricsOf(health, minions)
      return c.body(await registry.metrics(), 200, { 'content-type': registry.contentType })
    })

    .get('/v1/health', async (c) => {
      authorize(c)
      const since = readAs(zeroOrMore, c.req.query('since') ?? 0, "'since'")
      const health = await master.ask('health', {})
      const member = health.cluster?.name
      // Behind a load balancer, the samples that the caller has may be another member's.
      const isSameMember = (c.req.query('member') ?? member) === member
      return c.json({
        member,
        intervalMs: SAMPLE_INTERVAL_MS,
        uptimeSeconds: health.uptimeSeconds,
        samples: samples.since(isSameMember ? since : 0),
        checks: diagnose(health),
        slowestRenders: health.pillar.slowest,
      } satisfies HealthHistory)
    })
}

function authorize(c: Exchange): void {
  if (!c.var.session.permissions.readsHealth)
    throw new BrineError('denied', "the master's health takes '@doctor' or '@observe' in external_auth")
}
