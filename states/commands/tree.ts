import type { Context } from '../../modules/api/context.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { deepCopy, type Plain } from '../../shared/data/values/convert.ts'
import type { Value } from '../../shared/data/values/value.ts'
import type { Assignment } from '../../shared/templates/top/match.ts'
import { compile, type LowState } from '../compile/compile.ts'
import { Gatherer, type Wanted } from '../compile/gather.ts'
import type { High } from '../compile/high.ts'
import { nowhere, Problems, RunRefused } from '../compile/problems.ts'
import { SlsFiles } from '../compile/sls-files.ts'
import { addMasterTops, assignedStates, readTops } from '../compile/state-top.ts'
import { openSession, pinnedSaltenv, type Session, type SessionRequest } from '../run/session.ts'

/** The state tree as one call sees it. Each step throws `RunRefused` with all that it found wrong. */
export class Tree {
  readonly files: SlsFiles

  static async open(request: SessionRequest, context: Context): Promise<Tree> {
    await context.files.begin?.(pinnedSaltenv(request, context) ?? 'base')
    await settleGrains(context)
    return new Tree(await openSession(request, context))
  }

  constructor(readonly session: Session) {
    // As in Salt, SLS files share a `pillar` variable that is apart from what functions and managed files read.
    this.files = new SlsFiles({ ...session.scope, pillar: deepCopy(session.scope.pillar) })
  }

  /** What the top files and `master_tops` assign to this minion, by environment. */
  async assigned(): Promise<Map<string, Assignment[]>> {
    const { session } = this
    const problems = new Problems()
    const tops = await readTops(this.files, session).catch((error) => problems.caught(error))
    const assigned = assignedStates(tops ?? new Map(), session, (error) => problems.caught(error))
    problems.throwIfAny()
    await this.#addMasterTops(assigned)
    return assigned
  }

  async #addMasterTops(assigned: Map<string, Assignment[]>): Promise<void> {
    const { context, options } = this.session
    const fromMaster = await context.agent.fetchTops?.().catch((error: unknown) => {
      throw error instanceof BrineError ? new RunRefused([error.message]) : error
    })
    addMasterTops(assigned, fromMaster ?? [], options)
  }

  /** The named SLS files, or with no names, those that the top files assign. */
  async wanted(mods?: readonly string[]): Promise<Wanted[]> {
    if (mods === undefined) return [...(await this.assigned()).values()].flat()
    return mods.map((sls) => ({ sls, saltenv: this.session.context.saltenv, locate: nowhere }))
  }

  async render(mods?: readonly string[]): Promise<High> {
    const wanted = await this.wanted(mods)
    return this.gather((gatherer) => gatherer.addAll(wanted))
  }

  async gather(add: (gatherer: Gatherer) => Promise<void>, automaticOrder = true): Promise<High> {
    const problems = new Problems()
    const gatherer = new Gatherer(this.files, automaticOrder && this.session.options.state_auto_order, problems)
    await add(gatherer).catch((error) => problems.caught(error))
    problems.throwIfAny()
    return gatherer.high
  }
}

/** Refuses the run unless the grains are whole. Gives whether they were collected again. */
export async function settleGrains({ agent }: Context): Promise<boolean> {
  try {
    return (await agent.settleGrains?.()) ?? false
  } catch (error) {
    throw error instanceof BrineError ? new RunRefused([error.message]) : error
  }
}

export function compileOrRefuse(high: High, exclude: readonly Value[] = []): LowState {
  const problems = new Problems()
  high.excludes.push(...exclude)
  const state = compile(high, problems)
  problems.throwIfAny()
  return state
}

/** Turns a refusal into Salt's answer: a list of messages, and an exit code. */
export async function orMessages(context: Context, work: () => Promise<Plain>): Promise<Plain> {
  try {
    return await work()
  } catch (error) {
    if (!(error instanceof RunRefused)) throw error
    context.fail(error.retcode)
    return error.messages
  }
}
