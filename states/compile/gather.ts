import { SourceError } from '../../shared/base/errors/source-error.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Rendered } from '../../shared/templates/scope.ts'
import { argument, argumentsOf, type Declaration, emptyHigh, type High } from './high.ts'
import { type Include, parseSls, type SlsOrigin } from './parse-sls.ts'
import type { Locate, Problems } from './problems.ts'
import type { SlsFiles } from './sls-files.ts'

/** An SLS, or a glob of them, that a top file, an include or the command line asks for. */
export interface Wanted {
  readonly sls: string
  readonly saltenv: string
  readonly locate: Locate
  /** The SLS whose `include` this is. */
  readonly includer?: Wanted
}

const FIRST_AUTOMATIC_ORDER = 10_000

/** Renders SLS files and all that they include, in Salt's order, into one body of high data. */
export class Gatherer {
  readonly high: High = emptyHigh()
  /** Each SLS that was asked for, as `environment:name`. */
  readonly seen = new Set<string>()
  #nextOrder = FIRST_AUTOMATIC_ORDER

  constructor(
    private readonly files: SlsFiles,
    private readonly automaticOrder: boolean,
    private readonly problems: Problems,
  ) {}

  async addAll(wanted: readonly Wanted[]): Promise<void> {
    const expanded = await Promise.all(
      wanted.map(async (each) => (await this.files.expand(each.sls, each.saltenv)).map((sls) => ({ ...each, sls }))),
    )
    for (const { sls, saltenv } of expanded.flat()) this.files.prefetch(sls, saltenv)
    for (const each of expanded.flat()) await this.#addSls(each)
  }

  addRendered(
    rendered: Rendered,
    path: string,
    sls: string | undefined,
    saltenv: string,
    asked?: Wanted,
  ): Promise<void> {
    const origin = { sls, saltenv, locate: (...keys: Value[]) => rendered.locate(keys) }
    return this.addData(rendered.value, origin, path.endsWith('/init.sls'), asked)
  }

  /** A file's IDs come before those of its includes, but are numbered after them. */
  async addData(data: Value, origin: SlsOrigin, isInit = false, includer?: Wanted): Promise<void> {
    const { declarations, includes, extensions, excludes } = parseSls(data, origin, this.problems)
    for (const declaration of declarations) this.#declare(declaration)
    for (const extension of extensions) this.high.extensions.push(extension)
    for (const exclude of excludes) this.high.excludes.push(exclude)
    const included = includes.flatMap((include) => this.#resolve(include, origin, isInit))
    await this.addAll(included.map((wanted) => ({ ...wanted, includer })))
    if (this.automaticOrder) for (const declaration of declarations) this.#number(declaration)
  }

  async #addSls(wanted: Wanted): Promise<void> {
    const { sls, saltenv, locate } = wanted
    const key = `${saltenv}:${sls}`
    if (this.seen.has(key)) return
    this.seen.add(key)
    try {
      const rendered = await this.files.render(sls, saltenv)
      if (rendered === undefined) return this.problems.error(await this.files.describeMissing(sls, saltenv), locate())
      this.high.rendered.add(sls)
      await this.addRendered(rendered, rendered.path, sls, saltenv, wanted)
    } catch (error) {
      this.problems.caught(error instanceof SourceError ? reachedThrough(error, wanted) : error)
    }
  }

  #declare(declaration: Declaration): void {
    const earlier = this.high.declarations.get(declaration.id)
    if (earlier === undefined) {
      this.high.declarations.set(declaration.id, declaration)
      return
    }
    const location = earlier.locate()
    this.problems.error(
      `Detected conflicting IDs: '${declaration.id}' is in SLS '${earlier.saltenv}:${earlier.sls}'` +
        `${location ? ` (${location.file}:${location.line})` : ''} and in SLS '${declaration.saltenv}:${declaration.sls}'`,
      declaration.locate(),
    )
  }

  #resolve({ name, saltenv, locate }: Include, origin: SlsOrigin, isInit: boolean): Wanted[] {
    const rest = name.replace(/^\.+/, '')
    const levels = name.length - rest.length
    const parents = [...(origin.sls?.split('.') ?? []), ...(isInit ? ['init'] : [])]
    if (levels > parents.length) {
      this.problems.error(`the relative include '${name}' goes beyond the top of the tree`, locate())
      return []
    }
    const sls = levels === 0 ? name : [...parents.slice(0, -levels), rest].join('.')
    return [{ sls, saltenv: saltenv ?? origin.saltenv ?? 'base', locate }]
  }

  #number(declaration: Declaration): void {
    for (const block of declaration.blocks.values())
      if (!argumentsOf(block).some(({ key }) => key === 'order'))
        block.items.push(argument('order', this.#nextOrder++, () => block.locate()))
  }
}

/** Adds the includes, and the line of the top file, that led to the SLS at fault. */
function reachedThrough(error: SourceError, wanted: Wanted): SourceError {
  const chain = [...error.chain]
  for (let link: Wanted | undefined = wanted; link !== undefined; link = link.includer) {
    const location = link.locate()
    if (location !== undefined) chain.push(location)
  }
  return new SourceError(error.code, error.reason, error.location, chain)
}
