import type { Context } from '../../modules/api/context.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { LowState } from '../compile/compile.ts'
import { type Chunk, functionOf } from '../compile/lower.ts'
import { Problems } from '../compile/problems.ts'
import { unknownArguments } from './arguments.ts'
import { findState } from './call-state.ts'
import { Graph } from './graph.ts'
import type { Ledger } from './ledger.ts'
import { ReadAhead } from './read-ahead.ts'
import { orderSteps, type Step } from './run-order.ts'
import { Runner } from './runner.ts'
import type { Session } from './session.ts'

interface RunReport {
  /** Each state's result by its tag, in the order of running. */
  readonly results: Dict
  readonly succeeded: boolean
}

/** Runs all the states, or only those of one ID with what they wait for. Throws `RunRefused` before any has run. */
export async function runStates(state: LowState, session: Session, onlyId?: string): Promise<RunReport> {
  const graph = new Graph(state)
  const problems = new Problems()
  const steps = orderSteps(
    graph,
    onlyId === undefined ? graph.chunks : graph.chunks.filter(({ id }) => id === onlyId),
    problems,
  )
  if (session.options.strict_arguments) await refuseUnknownArguments(steps, session.context, problems)
  problems.throwIfAny()

  const ahead = new ReadAhead(
    steps.map(({ chunk }) => chunk),
    session.context,
  )
  const runner = new Runner(graph, {
    ...session,
    intercept: (call, run) => ahead.around(call.chunk, () => session.intercept?.(call, run) ?? run()),
  })
  await runner.run(steps).finally(() => ahead.ended())
  if (onlyId === undefined) await runner.runListeners()
  return { results: runner.results, succeeded: succeeded(graph, runner.ledger) }
}

async function refuseUnknownArguments(steps: readonly Step[], context: Context, problems: Problems): Promise<void> {
  for (const { chunk } of steps) {
    // A function that is missing may yet be supplied by an earlier state; if not, it fails when its turn comes.
    const definition = await findState(functionOf(chunk), context).catch(() => undefined)
    if (definition !== undefined) problems.errors.push(...unknownArguments(definition, chunk))
  }
}

/** A failure is forgiven if an `onfail` state that says `onfail_stop: False` dealt with it. */
function succeeded(graph: Graph, { endings }: Ledger): boolean {
  const forgiven = new Set<Chunk>()
  for (const [chunk, { result, skippedBy }] of endings) {
    if (chunk.low.get('onfail_stop') !== false || result !== true || skippedBy === 'requisite') continue
    for (const { kind, group } of graph.requisitesOf(chunk))
      if (kind.startsWith('onfail')) for (const member of group) forgiven.add(member)
  }
  return [...endings].every(([chunk, { result }]) => result !== false || forgiven.has(chunk))
}
