import { andThen, type MaybePromise } from '../../base/async/maybe-promise.ts'
import { compileCached, dialectOf } from './compile/cache.ts'
import type { Environment, TemplateSource } from './runtime/environment.ts'
import { Session } from './runtime/session.ts'
import type { RenderedText } from './runtime/source-map.ts'

/** Renders a Jinja template. The result is a promise only if the environment gave one. Faults are SourceErrors. */
export function renderTemplate(source: TemplateSource, environment: Environment): MaybePromise<RenderedText> {
  const dialect = dialectOf(environment.syntax)
  const session = new Session(environment, {
    syntax: dialect.syntax,
    compile: (origin) => compileCached(origin, dialect),
  })
  return andThen(session.sharedModule(session.compile(source)), (module) => {
    const output = environment.finish?.(module.output) ?? module.output
    return { text: output.text, sourceMap: () => output.sourceMap() }
  })
}
