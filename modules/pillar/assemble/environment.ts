import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import { compileGlob, hasGlob } from '../../../shared/data/python/glob.ts'
import { requireSlsListed } from '../../../shared/system/files/gaps.ts'
import { EMPTY_LAYER, type Layer, mergeLayers, nestLayer } from './layer.ts'
import { type Compilation, type Outline, type Part, pillarError } from './parts.ts'
import { type Assignment, environmentsFor } from './top.ts'

/** The data of each SLS that the top files assign from one environment, with its includes merged in. */
export async function renderEnvironment(
  compilation: Compilation,
  assignment: Assignment,
  visible: Layer,
): Promise<Layer[]> {
  const { saltenv } = assignment
  if (environmentsFor(compilation).has(saltenv)) return new EnvironmentWalk(compilation, assignment, visible).layers()
  if (saltenv === 'base') return []
  const { gitEnvironment } = compilation
  const lack =
    gitEnvironment === undefined ? 'which is not in pillar_roots' : `but its git remote gives '${gitEnvironment}'`
  const reason = `a top file names the environment '${saltenv}', ${lack}`
  throw pillarError({ code: 'not_found', reason })
}

class EnvironmentWalk {
  /** As in Salt, a file that was rendered before is included without its own includes. That also ends cycles. */
  readonly #ownData = new Map<string, Layer>()
  #listing: Outline | undefined

  constructor(
    private readonly compilation: Compilation,
    private readonly assignment: Assignment,
    private readonly visible: Layer,
  ) {}

  async layers(): Promise<Layer[]> {
    const layers: Layer[] = []
    for (const pattern of this.assignment.patterns) {
      let found = false
      for (const sls of await this.#expand(pattern)) {
        const layer = await this.#render(sls)
        if (layer !== undefined) layers.push(layer)
        found ||= layer !== undefined
      }
      if (!found) this.#missing(pattern, 'the top file')
    }
    return layers
  }

  /** Undefined if there is no such file. */
  async #render(sls: string, defaults?: Uint8Array): Promise<Layer | undefined> {
    const { saltenv } = this.assignment
    const part = await this.compilation.open({ kind: 'sls', saltenv, sls, defaults }, this.visible)
    const { file } = part.outline
    if (file === undefined) return undefined
    this.#ownData.set(sls, part.data)
    const included = await this.#included(part, sls, file, defaults)
    const { settings } = this.compilation
    return mergeLayers(
      settings.pillar_includes_override_sls ? [part.data, ...included] : [...included, part.data],
      settings,
    )
  }

  async #included({ outline }: Part, sls: string, file: string, inherited?: Uint8Array): Promise<Layer[]> {
    const layers: Layer[] = []
    // In Salt an entry with no options takes the defaults of the entry before it, or else those of its own file.
    let defaults = inherited
    for (const { pattern, key, defaults: own } of outline.includes ?? []) {
      defaults = own ?? defaults
      let found = false
      for (const name of await this.#candidates(pattern, sls, file)) {
        const layer = this.#ownData.get(name) ?? (await this.#render(name, defaults))
        found ||= layer !== undefined
        if (layer !== undefined && layer.size > 0) layers.push(underKey(key, layer))
      }
      if (!found) this.#missing(absoluteName(pattern, sls, file), file)
    }
    return layers
  }

  /** Salt takes what the pattern matches from the root, then what it matches from the file, even if those are the same. */
  async #candidates(pattern: string, sls: string, file: string): Promise<string[]> {
    const fromRoot = await this.#expand(pattern.replace(/^\.+/, '').replaceAll('/', '.'))
    return pattern.includes('/') && !pattern.startsWith('.')
      ? fromRoot
      : [...fromRoot, ...(await this.#expand(absoluteName(pattern, sls, file)))]
  }

  async #expand(pattern: string): Promise<string[]> {
    if (!hasGlob(pattern)) return [pattern]
    const { saltenv } = this.assignment
    this.#listing ??= (await this.compilation.open({ kind: 'names', saltenv }, EMPTY_LAYER)).outline
    try {
      requireSlsListed(this.#listing, pattern, saltenv)
    } catch (error) {
      throw pillarError({ code: 'failed', reason: messageOf(error) })
    }
    return (this.#listing.names ?? []).filter(compileGlob(pattern))
  }

  #missing(name: string, namedIn: string): void {
    const { saltenv, optional } = this.assignment
    if (optional.has(name)) return
    throw pillarError({ code: 'not_found', reason: `${namedIn} names the SLS '${name}', which is not in '${saltenv}'` })
  }
}

function absoluteName(pattern: string, sls: string, file: string): string {
  const name = pattern.replace(/^\.+/, '')
  const dots = pattern.length - name.length
  if (dots === 0) return name
  const parents = sls.split('.')
  const levelsUp = file.endsWith('/init.sls') ? dots - 1 : dots
  return [...parents.slice(0, Math.max(0, parents.length - levelsUp)), name].join('.')
}

function underKey(key: string | undefined, layer: Layer): Layer {
  return key ? key.split(':').reduceRight((inner, name) => nestLayer(name, inner), layer) : layer
}
