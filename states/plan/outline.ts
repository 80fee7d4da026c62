import type { BrineError } from '../../shared/base/errors/brine-error.ts'
import { SourceError, type SourceLocation } from '../../shared/base/errors/source-error.ts'
import { isInline } from '../../shared/templates/source-text.ts'
import { compile } from '../compile/compile.ts'
import type { High } from '../compile/high.ts'
import type { Chunk } from '../compile/lower.ts'
import { matchesNothing, type Problem, Problems } from '../compile/problems.ts'
import { Graph } from '../run/graph.ts'
import { orderSteps } from '../run/run-order.ts'

/** An error, without the text of its line, which may hold a secret. */
export interface Fault {
  /** Set if the file is in the pillar tree. */
  readonly tree?: 'pillar'
  readonly file?: string
  readonly line?: number
  readonly reason: string
}

/** One file that a state writes or uses, as the tree and the pillar give it. */
export interface Content {
  /** Differs whenever the bytes do. */
  readonly version: string
  /** How many bytes it holds in memory. */
  readonly size?: number
  /** Undefined if it is too large to compare line by line. */
  read(): Promise<Uint8Array | undefined>
}

/** All that one state takes from the tree and the pillar besides its arguments. */
export interface Contents {
  /** By the path on the host, or else by where it comes from. */
  readonly files: ReadonlyMap<string, Content>
  /** What would fail the state. */
  readonly error?: BrineError
}

export interface Compiled {
  /** In the order in which they would run. */
  readonly chunks: readonly Chunk[]
  readonly graph: Graph
  /** What stops the whole run. */
  readonly refusals: readonly Fault[]
  /** What would fail one state. */
  readonly faults: readonly Fault[]
}

/** A minion's highstate, as far as it can be known without a look at the host. */
export interface Outline extends Compiled {
  readonly contents: ReadonlyMap<Chunk, Contents>
}

export function faultAt(reason: string, location?: SourceLocation): Fault {
  return { file: location?.file, line: location?.line, reason }
}

/** `chunk` is the state that met the error, and gives the line of one that has none. */
export function faultOf(error: BrineError, chunk?: Chunk): Fault {
  if (!(error instanceof SourceError)) return faultAt(error.message, chunk?.locate('source'))
  const inFile = [error.location, ...error.chain].find(({ file }) => !isInline(file))
  return faultAt(error.reason, inFile ?? chunk?.locate('contents'))
}

export function faultsOf(problems: readonly Problem[]): Fault[] {
  return problems.map(({ reason, location }) => faultAt(reason, location))
}

export function refused(refusals: readonly Fault[]): Outline {
  return {
    chunks: [],
    graph: new Graph({ chunks: [], rendered: new Set() }),
    refusals,
    faults: [],
    contents: new Map(),
  }
}

/** Takes high data through the same steps as a run does, up to its first state. */
export function compileForPlan(high: High): Compiled {
  const problems = new Problems()
  const graph = new Graph(compile(high, problems))
  const steps = orderSteps(graph, graph.chunks, problems)
  return {
    chunks: steps.flatMap(({ chunk, predicting }) => (predicting ? [] : chunk)),
    graph,
    refusals: faultsOf(problems.errors),
    faults: graph.chunks
      .flatMap((chunk) => graph.missingOf(chunk))
      .map((mention) => faultAt(matchesNothing(mention.kind, mention), mention.locate())),
  }
}
