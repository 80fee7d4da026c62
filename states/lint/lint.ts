import { didYouMean } from '../../shared/base/errors/suggest.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { slsNameOf } from '../../shared/system/files/paths.ts'
import type { TopEntry, TopFile } from '../../shared/templates/top/top-file.ts'
import { compile } from '../compile/compile.ts'
import { Gatherer, type Wanted } from '../compile/gather.ts'
import { type Chunk, tagOf } from '../compile/lower.ts'
import { matchesNothing, nowhere, type Problem, Problems, type Reference } from '../compile/problems.ts'
import type { SlsFiles } from '../compile/sls-files.ts'
import { assignedStates, readTops, topPath } from '../compile/state-top.ts'
import { Graph, type Mention } from '../run/graph.ts'
import { orderSteps } from '../run/run-order.ts'
import { isSaltState } from '../run/salt-states.ts'
import type { Session } from '../run/session.ts'
import { TargetIndex } from '../run/target-index.ts'
import { checkChunk } from './check-chunk.ts'
import { checkTemplates } from './check-templates.ts'

const DOTTED_FUNCTION = /^[a-z_]\w*\.[a-z_]\w*$/i
const SLS_KEYWORDS = ['include', 'extend', 'exclude']

export interface Findings {
  readonly errors: readonly Problem[]
  readonly warnings: readonly Problem[]
  /** Files that the top file does not use, and that hold data rather than states. */
  readonly skipped: readonly string[]
  readonly files: number
  readonly states: number
}

/** SLS files that were compiled together. */
interface Unit {
  readonly problems: Problems
  /** False for an SLS taken on its own, whose requisites may be met by others that are applied with it. */
  readonly complete: boolean
  /** False if a file could not be read, so that what seems to be missing may be in it. */
  readonly intact: boolean
}

/** Checks the named SLS files as one run. Or, with no names, this minion's highstate and then every other SLS. */
export async function lint(mods: readonly string[] | undefined, files: SlsFiles, session: Session): Promise<Findings> {
  const linter = new Linter(files, session)
  const { saltenv } = session.context
  if (mods === undefined) await linter.checkTree()
  else
    await linter.check(
      mods.map((sls) => ({ sls, saltenv, locate: nowhere })),
      true,
    )
  return linter.findings()
}

class Linter {
  readonly #units: Unit[] = []
  /** By environment and name. */
  readonly #seen = new Set<string>()
  readonly #chunks = new Map<string, Chunk>()
  readonly #rendered = new Set<string>()
  readonly #skipped: string[] = []

  constructor(
    private readonly files: SlsFiles,
    private readonly session: Session,
  ) {}

  async checkTree(): Promise<void> {
    const { files, session } = this
    const problems = new Problems()
    this.#units.push({ problems, complete: true, intact: true })
    const tops =
      (await readTops(files, session).catch((error) => problems.caught(error))) ?? new Map<string, TopFile[]>()
    const assigned = assignedStates(tops, session, (error) => problems.caught(error))
    await this.check([...assigned.values()].flat(), true)

    for (const saltenv of session.saltenv === undefined ? await files.environments() : [session.saltenv]) {
      const topNames = new Set([slsNameOf(topPath(session))])
      for (const top of tops.get(saltenv) ?? []) {
        for (const { sls } of top.includes) for (const name of await files.expand(sls, saltenv)) topNames.add(name)
        for (const [section, entries] of top.environments)
          for (const entry of entries.values()) await this.#checkNamesExist(entry, section, problems)
      }
      for (const sls of await files.names(saltenv)) {
        // A file with a dot in its path has no SLS name, so it can only be data that something imports.
        if (!(await files.has(sls, saltenv))) continue
        if (topNames.has(sls) || this.#seen.has(`${saltenv}:${sls}`)) continue
        // A failure to render is reported by the check that follows.
        const rendered = await files.render(sls, saltenv).catch(() => undefined)
        if (rendered !== undefined && isData(rendered.value)) this.#skipped.push(rendered.path)
        else await this.check([{ sls, saltenv, locate: nowhere }], false)
      }
    }
  }

  async check(wanted: readonly Wanted[], complete: boolean): Promise<void> {
    const problems = new Problems()
    const gatherer = new Gatherer(this.files, true, problems)
    await gatherer.addAll(wanted)
    this.#units.push({ problems, complete, intact: problems.errors.length === 0 })
    for (const key of gatherer.seen) this.#seen.add(key)
    for (const sls of gatherer.high.rendered) this.#rendered.add(sls)

    const graph = new Graph(compile(gatherer.high, problems))
    orderSteps(graph, graph.chunks, problems)
    const listeners = new Set(graph.listens.map(({ listener }) => listener))
    const lowstate = graph.chunks.map(({ low }) => low)
    for (const chunk of graph.chunks) {
      this.#chunks.set(`${chunk.sls}:${tagOf(chunk)}`, chunk)
      const known = problems.errors.length
      await checkChunk(chunk, listeners.has(chunk), this.session, problems)
      if (problems.errors.length === known) await checkTemplates(chunk, lowstate, this.session, problems)
      for (const mention of graph.missingOf(chunk)) reportDangling(mention, problems)
    }
    for (const mention of graph.unmatchedListens) reportDangling(mention, problems)
  }

  findings(): Findings {
    const chunks = [...this.#chunks.values()]
    const index = new TargetIndex({ chunks, rendered: this.#rendered })
    const sift = (kind: 'errors' | 'warnings') =>
      this.#units.flatMap(({ problems, complete, intact }) =>
        problems[kind].flatMap((problem) => {
          const { missing } = problem
          if (missing === undefined) return problem
          if (!intact || (!complete && index.find(missing) !== undefined)) return []
          return { ...problem, reason: problem.reason + this.#hint(missing, index, chunks) }
        }),
      )
    return {
      errors: sift('errors'),
      warnings: sift('warnings'),
      skipped: this.#skipped,
      files: this.#seen.size,
      states: chunks.length,
    }
  }

  /** Other minions' targets too, which no run on this one would reveal. */
  async #checkNamesExist(entry: TopEntry, section: string, problems: Problems): Promise<void> {
    for (const item of entry.items) {
      if ('target' in item) {
        await this.#checkNamesExist(item, section, problems)
        continue
      }
      const saltenv = item.saltenv ?? section
      const [first = item.sls] = await this.files.expand(item.sls, saltenv)
      if (!(await this.files.has(first, saltenv)))
        problems.error(await this.files.describeMissing(first, saltenv), item.locate())
    }
  }

  #hint({ module, name }: Reference, index: TargetIndex, chunks: readonly Chunk[]): string {
    if (module === 'sls')
      return this.#rendered.has(name) ? ' That SLS is not included.' : didYouMean(name, this.#rendered)
    const [elsewhere] = index.find({ module, name }) ?? []
    if (elsewhere !== undefined) return ` SLS '${elsewhere.sls}' has it, as ID '${elsewhere.id}'.`
    const [namesake] = index.find({ module: 'id', name }) ?? []
    if (namesake !== undefined) return ` Did you mean '${namesake.module}: ${name}'?`
    const candidates = chunks.filter((chunk) => module === 'id' || chunk.module === module)
    return didYouMean(
      name,
      candidates.map(({ id }) => id),
    )
  }
}

function reportDangling(mention: Mention, problems: Problems): void {
  problems.error(matchesNothing(mention.kind, mention), mention.locate(), mention)
}

/** Whether a file that ends in `.sls` has nothing like a state in it, as with the sample pillar that formulas carry. */
function isData(rendered: Value): boolean {
  if (!(rendered instanceof Dict) || rendered.size === 0) return false
  return !SLS_KEYWORDS.some((keyword) => rendered.has(keyword)) && !rendered.values().some(looksLikeState)
}

function looksLikeState(body: Value): boolean {
  if (typeof body === 'string') return DOTTED_FUNCTION.test(body)
  if (!(body instanceof Dict)) return false
  return [...body].some(([key, items]) => {
    if (isSaltState(str(key))) return true
    if (!Array.isArray(items)) return false
    return (
      DOTTED_FUNCTION.test(str(key)) ||
      items.some((item) => typeof item === 'string' && isSaltState(`${str(key)}.${item}`))
    )
  })
}
