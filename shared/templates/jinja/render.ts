import { andThen, type MaybePromise } from '../../base/async/maybe-promise.ts'
import type { SourceLocation } from '../../base/errors/source-error.ts'
import type { Environment, TemplateSource } from './environment.ts'
import { Session } from './runtime/session.ts'

export interface RenderedText {
  readonly text: string
  /** The template line that produced the character at `offset`, through loops, includes and macros. */
  locate(offset: number): SourceLocation
}

/** Renders a Jinja template. The result is a promise only if the environment gave one. Faults are SourceErrors. */
export function renderTemplate(source: TemplateSource, environment: Environment): MaybePromise<RenderedText> {
  const session = new Session(environment)
  return andThen(session.sharedModule(session.compile(source)), ({ output }) => ({
    text: output.text,
    locate: (offset) => output.locate(offset),
  }))
}
