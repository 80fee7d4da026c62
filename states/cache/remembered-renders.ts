import type { Context, RenderMemory } from '../../modules/api/context.ts'
import { digest } from '../../modules/pillar/assemble/layer.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { CacheFile } from '../../shared/system/crypto/cache-file.ts'
import { isLogged } from '../../shared/system/log/logger.ts'
import type { RenderedText } from '../../shared/templates/jinja/runtime/source-map.ts'
import type { RenderRequest, RenderScope } from '../../shared/templates/scope.ts'
import { Fingerprints } from './fingerprints.ts'
import { restore, Snapshot } from './snapshot.ts'
import { type Done, replay, type Step, type Surroundings } from './steps.ts'

/** As JSON. The source map is JSON within it, since only a fault needs it read. */
type Entry = readonly [steps: readonly Step[], text: string, sourceMap: string]

type Render = (scope: RenderScope) => Promise<RenderedText>

/**
 * What Jinja and the YAML parser made in earlier jobs. Jinja's output is kept with the steps that led to it, and is reused
 * if they all go the same way again. A document depends on nothing but its text.
 */
export class RememberedRenders implements RenderMemory {
  readonly #fingerprints = new Fingerprints()
  /** Of templates. */
  readonly counts = { reused: 0, rendered: 0 }

  constructor(private readonly file: Pick<CacheFile, 'get' | 'set'>) {}

  for(own: RenderScope, context: Context): RenderScope['memory'] {
    // A debug log shows each step of a real render.
    if (isLogged('debug', own.log.level)) return undefined
    return {
      yaml: (text, parse) => this.#yaml(text, parse),
      jinja: (scope, request, render) => {
        if (scope.functions !== own.functions || scope.grains !== own.grains || scope.opts !== own.opts)
          return render(scope)
        const values = { grains: own.grains, opts: own.opts, pillar: own.pillar, slsPillar: scope.pillar }
        const trees = { files: own.files, imports: scope.files }
        return this.#jinja({ scope, context, values, trees, fingerprints: this.#fingerprints }, request, render)
      },
    }
  }

  #yaml(text: string, parse: () => Value): Value {
    const key = digest(JSON.stringify(text))
    const kept = this.file.get(key)
    if (kept !== undefined) return restore(kept.toString())
    const value = parse()
    const snapshot = new Snapshot(value)
    if (snapshot.text !== undefined) this.file.set(key, Buffer.from(snapshot.text))
    return value
  }

  async #jinja(around: Surroundings, request: RenderRequest, render: Render): Promise<RenderedText> {
    const variables = new Snapshot(request.variables ?? null)
    if (variables.text === undefined || request.watch !== undefined) return render(around.scope)
    const key = keyOf(around, request, variables.text)
    const done: Done = { calls: [], messages: 0 }
    const kept = this.file.get(key)
    if (kept !== undefined) {
      const [steps, text, sourceMap]: Entry = JSON.parse(kept.toString())
      if (await replay(steps, around, done)) {
        this.counts.reused++
        return { text, sourceMap: () => JSON.parse(sourceMap) }
      }
    }

    this.counts.rendered++
    const recording = new (await import('./recording.ts')).Recording(around, done, variables)
    const output = await render(await recording.scope())
    const steps = await recording.finish()
    if (steps !== undefined) {
      // Only a data file goes on to a parser, whose faults need a place.
      const sourceMap = JSON.stringify(request.sls === undefined ? null : output.sourceMap())
      this.file.set(key, Buffer.from(JSON.stringify([steps, output.text, sourceMap] satisfies Entry)))
    }
    return output
  }
}

function keyOf({ scope, context, values, trees }: Surroundings, request: RenderRequest, variables: string): string {
  const { path, saltenv, sls, text } = request
  const layout = [values.slsPillar === values.pillar, values.pillar.ordered, trees.imports === trees.files]
  return digest(
    JSON.stringify([path, saltenv, sls, context.saltenv, layout, scope.secrets === undefined, variables, text]),
  )
}
