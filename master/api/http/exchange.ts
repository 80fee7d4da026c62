import type { HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Session } from '../sign-in/sessions.ts'

export type { Session }

/** One item of a body, less its credentials, and whose it is. */
export interface SignedLow {
  readonly low: Dict
  readonly session: Session
}

/** What authentication sets for a route: `signed` if the route takes credentials in its body, and otherwise `session`. */
export interface Env {
  Bindings: HttpBindings
  Variables: { session: Session; signed: readonly [SignedLow, ...SignedLow[]] }
}

export type Exchange = Context<Env>

export function router(): Hono<Env> {
  // Clients of Salt add a slash to the end of a path as they please.
  return new Hono<Env>({ strict: false })
}

/** Aborts when the client hangs up, or has had its answer. */
export function hangUpOf(c: Exchange): AbortSignal {
  const hungUp = new AbortController()
  const { outgoing } = c.env
  if (outgoing.closed) hungUp.abort()
  outgoing.once('close', () => hungUp.abort())
  return hungUp.signal
}
