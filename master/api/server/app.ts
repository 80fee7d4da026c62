import type { Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { compress } from 'hono/compress'
import { secureHeaders } from 'hono/secure-headers'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { Authenticator } from '../http/authentication.ts'
import { type Env, router } from '../http/exchange.ts'
import { problemOf } from '../http/problems.ts'
import { Streams } from '../http/streams.ts'
import { consoleRoutes } from '../routes/console.ts'
import { eventRoutes } from '../routes/events.ts'
import { fleetRoutes } from '../routes/fleet.ts'
import { healthRoutes } from '../routes/health.ts'
import { hookRoutes } from '../routes/hooks.ts'
import { jobRoutes } from '../routes/jobs.ts'
import { keyRoutes } from '../routes/keys.ts'
import { loginRoutes, whoamiRoutes } from '../routes/login.ts'
import { oidcRoutes } from '../routes/oidc.ts'
import { planRoutes } from '../routes/plans.ts'
import { reactionRoutes } from '../routes/reactions.ts'
import { saltRoutes } from '../routes/salt.ts'
import { sendingRoutes } from '../routes/sending.ts'
import { Clients } from '../salt/clients.ts'
import { Sessions } from '../sign-in/sessions.ts'
import { FleetSummaries } from '../views/fleet-summaries.ts'
import type { HealthSamples } from '../views/health-samples.ts'
import { JobSummaries } from '../views/job-summaries.ts'
import { OutcomeGroups } from '../views/outcome-groups.ts'

const SELF = ["'self'"]
const NONE = ["'none'"]

const HEADERS = secureHeaders({
  // The console loads nothing from outside, and no text can become markup or script in it.
  contentSecurityPolicy: {
    ...{ defaultSrc: NONE, baseUri: NONE, frameAncestors: NONE },
    ...{ scriptSrc: SELF, styleSrc: SELF, fontSrc: SELF, connectSrc: SELF, formAction: SELF },
    imgSrc: [...SELF, 'data:'],
    requireTrustedTypesFor: ["'script'"],
  },
  xFrameOptions: 'DENY',
  // It would bind every other service on the master's host to TLS too.
  strictTransportSecurity: false,
})

/** Every route, behind one authentication check. `own` has the master's own rights; a route uses it only for what it checks itself. */
export function createApp(own: RunnerCaller, samples: HealthSamples, sessions = new Sessions(own)): Hono<Env> {
  const { config, log, master } = own
  const { options } = config
  const authenticator = new Authenticator(sessions, options)
  const clients = new Clients(own)
  const streams = new Streams(log)
  const summaries = new FleetSummaries(master)
  const outcomeGroups = new OutcomeGroups()
  const jobs = new JobSummaries(options.secret_keys, outcomeGroups)
  const maxSize = options.api_max_body_bytes
  const tooLarge = (): never => {
    throw new BrineError('limit', `a body may take up to ${maxSize} bytes (api_max_body_bytes)`)
  }

  const app = router()
    .use(HEADERS, compress(), bodyLimit({ maxSize, onError: tooLarge }))
    .use(async (c, next) => {
      c.header('cache-control', 'no-store')
      await authenticator.admit(c)
      await next()
    })
    .onError((error, c) => {
      const problem = problemOf(error, c, log)
      return c.json(problem, problem.status)
    })
    .notFound((c) => c.json({ status: 404, error: `there is no route ${c.req.method} ${c.req.path}` }, 404))

  const groups = [
    ...[
      loginRoutes(own, sessions),
      oidcRoutes(own, sessions),
      saltRoutes(clients),
      eventRoutes(streams),
      hookRoutes(own),
    ],
    ...[whoamiRoutes(clients), fleetRoutes(summaries), keyRoutes(own, clients)],
    ...[jobRoutes(jobs, outcomeGroups, streams), sendingRoutes(own, clients, jobs)],
    ...[planRoutes(own, clients, streams), reactionRoutes(clients, jobs)],
    ...[healthRoutes(own, samples, summaries), consoleRoutes()],
  ]
  for (const routes of groups) app.route('/', routes)
  return app
}
