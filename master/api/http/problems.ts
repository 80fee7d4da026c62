import { HTTPException } from 'hono/http-exception'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { BrineError, describeError, type ErrorCode, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Problem } from '../shapes.ts'
import { FAILURE_WINDOW_MS } from '../sign-in/logins.ts'
import { NotSignedIn, TooManyLogins } from '../sign-in/sessions.ts'
import type { Exchange } from './exchange.ts'

const STATUSES: Readonly<Record<ErrorCode, ContentfulStatusCode>> = {
  invalid: 400,
  unsupported: 400,
  denied: 403,
  not_found: 404,
  limit: 413,
  failed: 500,
  unavailable: 503,
}

const OWN_ROUTES = /^\/(v1\/|metrics$)/

/** What the client is told of an error. A bug's details go only to the log. */
export function problemOf(error: unknown, c: Exchange, log: Logger): Problem & { status: ContentfulStatusCode } {
  if (error instanceof HTTPException) return { status: error.status, error: error.message }
  if (error instanceof NotSignedIn) return { status: 401, error: error.message }
  if (error instanceof TooManyLogins) {
    c.header('retry-after', String(FAILURE_WINDOW_MS / 1000))
    return { status: 429, error: error.message }
  }
  if (error instanceof BrineError) {
    // Salt's clients know no 403.
    const status = error.code === 'denied' && !OWN_ROUTES.test(c.req.path) ? 401 : STATUSES[error.code]
    return { status, error: error.message }
  }
  if (isSystemError(error, 'ECONNRESET')) return { status: 400, error: 'the request was cut short' }
  log.error(`a request to the API failed: ${describeError(error)}`)
  return { status: 500, error: "the request failed; see the master's log" }
}
