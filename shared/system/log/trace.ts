import { AsyncLocalStorage } from 'node:async_hooks'
import { basename } from 'node:path'
import { isLogged, type Logger } from './logger.ts'

// Programs, requests and files are handled far below any `Context`. This lets that code write debug messages to the log
// of the run that it works for, which is the one that knows what to mask.

/** `names only` is for a pillar render, where arguments may hold secrets that are not yet known as such. */
export type Detail = 'full' | 'names only'

const current = new AsyncLocalStorage<{ readonly log: Logger; readonly detail: Detail }>()

/** Sends what `work` traces to `log`. Unless that takes debug messages, nothing is tracked, and tracing costs nothing. */
export function withTracing<T>(log: Logger, detail: Detail, work: () => T): T {
  return isLogged('debug', log.level) ? current.run({ log, detail }, work) : work()
}

export function trace(describe: (detail: Detail) => string): void {
  const tracing = current.getStore()
  tracing?.log.debug(describe(tracing.detail))
}

export interface TracedCommand {
  readonly program: string
  /** As it was given. Words are not quoted, because a secret with a quote in it would then escape its mask. */
  readonly line?: string | readonly string[]
  readonly startedAt: number
}

/** A command with no status was left in the background. */
export function traceCommand(
  { program, line, startedAt }: TracedCommand,
  { status, timedOut }: { readonly status: number | null; readonly timedOut: boolean },
): void {
  trace((detail) => {
    const shown = detail === 'full' && line !== undefined ? [line].flat().join(' ') : `${basename(program)} ...`
    if (status === null) return `started in the background: ${shown}`
    return `ran (${timedOut ? 'timed out' : `status ${status}`}, ${timeSince(startedAt)}): ${shown}`
  })
}

export function timeSince(startedAt: number): string {
  return `${(performance.now() - startedAt).toFixed(1)} ms`
}
