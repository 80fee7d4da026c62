import { didYouMean } from '../../shared/base/errors/suggest.ts'
import { slsNameOf } from '../../shared/system/files/paths.ts'
import type { TopEntry, TopFile } from '../../shared/templates/top/top-file.ts'
import { compile } from '../compile/compile.ts'
import { Gatherer, type Wanted } from '../compile/gather.ts'
import { type Chunk, tagOf } from '../compile/lower.ts'
import { matchesNothing, nowhere, Problems, type Reference } from '../compile/problems.ts'
import type { SlsFiles } from '../compile/sls-files.ts'
import { assignedStates, readTops, topPath } from '../compile/state-top.ts'
import { Graph, type Mention } from '../run/graph.ts'
import { orderSteps } from '../run/run-order.ts'
import type { Session } from '../run/session.ts'
import { TargetIndex } from '../run/target-index.ts'
import { checkChunk } from './check-chunk.ts'
import { checkTemplates } from './check-templates.ts'
import { isData, roleOf, topsAmong } from './file-roles.ts'
import type { Finding } from './finding.ts'
import { mentionsIn } from './mentions.ts'

export interface Findings {
  readonly errors: readonly Finding[]
  readonly warnings: readonly Finding[]
  /** Files that the top file does not give this minion, and that hold data, or an orchestration or a reaction. */
  readonly skipped: { readonly data: string[]; readonly master: string[] }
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

export class Linter {
  readonly #topProblems = new Problems()
  readonly #units: Unit[] = [{ problems: this.#topProblems, complete: true, intact: true }]
  /** By environment and name. */
  readonly #seen = new Set<string>()
  readonly #chunks = new Map<string, Chunk>()
  readonly #rendered = new Set<string>()
  readonly #skipped: Findings['skipped'] = { data: [], master: [] }

  constructor(
    private readonly files: SlsFiles,
    private readonly session: Session,
  ) {}

  /** This minion's highstate. Gives the top files. */
  async checkHighstate(): Promise<Map<string, TopFile[]>> {
    const { files, session } = this
    const problems = this.#topProblems
    const tops =
      (await readTops(files, session).catch((error) => problems.caught(error))) ?? new Map<string, TopFile[]>()
    const assigned = assignedStates(tops, session, (error) => problems.caught(error))
    await this.check([...assigned.values()].flat(), true)
    return tops
  }

  async checkTree(): Promise<void> {
    const { files, session } = this
    const tops = await this.checkHighstate()
    for (const saltenv of session.saltenv === undefined ? await files.environments() : [session.saltenv]) {
      const topNames = new Set([slsNameOf(topPath(session))])
      for (const top of tops.get(saltenv) ?? []) {
        for (const { sls } of top.includes) for (const name of await files.expand(sls, saltenv)) topNames.add(name)
        for (const [section, entries] of top.environments)
          for (const entry of entries.values()) await this.#checkNamesExist(entry, section, this.#topProblems)
      }
      const { files: paths } = await session.context.files.list(saltenv)
      const nestedTops = topsAmong(paths)
      for (const sls of await files.names(saltenv)) {
        if (!topNames.has(sls) && !this.#seen.has(`${saltenv}:${sls}`))
          await this.#checkUnassigned(sls, saltenv, nestedTops)
      }
    }
  }

  async #checkUnassigned(sls: string, saltenv: string, tops: ReadonlySet<string>): Promise<void> {
    const stem = sls.replaceAll('.', '/')
    const file = (await this.files.read(`${stem}.sls`, saltenv)) ?? (await this.files.read(`${stem}/init.sls`, saltenv))
    // A file with a dot in its path has no SLS name, so it can only be data that something imports.
    if (file === undefined) return
    const { path } = file
    const text = new TextDecoder().decode(file.contents)
    const role = roleOf({ path, text, mentions: mentionsIn(path, text) }, tops)
    if (role !== 'states') {
      this.#skipped[role === 'pillar' ? 'data' : 'master'].push(path)
      return
    }
    // A failure to render is reported by the check that follows.
    const rendered = await this.files.render(sls, saltenv).catch(() => undefined)
    if (rendered !== undefined && isData(rendered.value)) this.#skipped.data.push(path)
    else if (!(await this.check([{ sls, saltenv, locate: nowhere }], false))) this.#skipped.master.push(path)
  }

  /** Gives false, and reports nothing, for an SLS taken on its own that turns out to be an orchestration. */
  async check(wanted: readonly Wanted[], complete: boolean): Promise<boolean> {
    const problems = new Problems()
    const gatherer = new Gatherer(this.files, true, problems)
    await gatherer.addAll(wanted)
    const intact = problems.errors.length === 0
    const graph = new Graph(compile(gatherer.high, problems))
    if (!complete && graph.chunks.some(({ module }) => module === 'salt')) return false
    this.#units.push({ problems, complete, intact })
    for (const key of gatherer.seen) this.#seen.add(key)
    for (const sls of gatherer.high.rendered) this.#rendered.add(sls)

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
    return true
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
