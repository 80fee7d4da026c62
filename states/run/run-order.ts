import type { Chunk } from '../compile/lower.ts'
import type { Problems } from '../compile/problems.ts'
import type { Graph, Requisite } from './graph.ts'
import type { Group } from './target-index.ts'

/** Run a state, or only find out what it would do, for the sake of a `prereq`. */
export interface Step {
  readonly chunk: Chunk
  readonly predicting: boolean
  /** What it goes by. The steps for all of these come earlier. */
  readonly requisites: readonly Requisite[]
}

/** Groups are vertices too, so that many states can require one large SLS without an edge for each pair. */
interface Vertex {
  readonly subject: Chunk | Group
  readonly predicting: boolean
}

interface Frame extends Vertex {
  readonly requisites: readonly Requisite[]
  /** How many of its requisites, or members, have been entered. */
  entered: number
}

/** A vertex's place on the stack, or `done`. */
type Mark = number | 'done'

type MarkOf = (vertex: Vertex) => Mark | undefined

const MAX_CYCLES_REPORTED = 10
const MAX_PATH_SHOWN = 20

/** Salt's order of execution: each of `roots` in turn, after whatever it waits for, depth first. */
export function orderSteps(graph: Graph, roots: readonly Chunk[], problems: Problems): Step[] {
  const steps: Step[] = []
  const stack: Frame[] = []
  const marks = { run: new Map<Chunk | Group, Mark>(), predict: new Map<Chunk | Group, Mark>() }
  const marksFor = ({ predicting }: Vertex) => (predicting ? marks.predict : marks.run)
  let cycles = 0

  function enter(vertex: Vertex): void {
    const { subject, predicting } = vertex
    const mark = marksFor(vertex).get(subject)
    if (mark === undefined) {
      marksFor(vertex).set(subject, stack.length)
      stack.push({ subject, predicting, requisites: requisitesFor(vertex), entered: 0 })
    } else if (mark !== 'done' && cycles < MAX_CYCLES_REPORTED) {
      cycles++
      reportCycle(stack.slice(mark), problems)
    }
  }

  function requisitesFor({ subject, predicting }: Vertex): readonly Requisite[] {
    if (!('low' in subject)) return []
    if (!predicting) return graph.requisitesOf(subject)
    return requisitesOfPrediction(graph, subject, (vertex) => marksFor(vertex).get(vertex.subject))
  }

  for (const root of roots) {
    enter({ subject: root, predicting: false })
    for (let frame = stack.at(-1); frame !== undefined; frame = stack.at(-1)) {
      const next = advance(frame)
      if (next !== undefined) {
        enter(next)
        continue
      }
      stack.pop()
      marksFor(frame).set(frame.subject, 'done')
      if ('low' in frame.subject)
        steps.push({ chunk: frame.subject, predicting: frame.predicting, requisites: frame.requisites })
    }
  }
  return steps
}

/**
 * As in Salt, what the target of a `prereq` requires is run before the target is predicted. A state that itself has to
 * wait for that prediction is predicted in its turn, or left out if even that is impossible. So a prediction never
 * closes a cycle.
 */
function requisitesOfPrediction(graph: Graph, chunk: Chunk, markOf: MarkOf): Requisite[] {
  const canGoFirst = (subject: Chunk | Group, predicting: boolean) =>
    !waitsForStack(graph, { subject, predicting }, markOf)
  return graph.requisitesOf(chunk).flatMap((requisite) => {
    if (requisite.kind === 'prerequired') return []
    if (requisite.predicted || canGoFirst(requisite.group, false)) return requisite
    const earlier = new Set(requisite.group.filter((other) => canGoFirst(other, false)))
    const later = requisite.group.filter((other) => !earlier.has(other) && canGoFirst(other, true))
    return [
      { ...requisite, group: [...earlier] },
      { ...requisite, group: later, predicted: true },
    ]
  })
}

/** Whether `start` cannot be finished before some vertex that is on the stack. */
function waitsForStack(graph: Graph, start: Vertex, markOf: MarkOf): boolean {
  const seen = { run: new Set<Chunk | Group>(), predict: new Set<Chunk | Group>() }
  const pending = [start]
  for (let vertex = pending.pop(); vertex !== undefined; vertex = pending.pop()) {
    const { subject, predicting } = vertex
    const mark = markOf(vertex)
    if (typeof mark === 'number') return true
    const visited = predicting ? seen.predict : seen.run
    if (mark === 'done' || visited.has(subject)) continue
    visited.add(subject)
    if ('low' in subject) {
      // A prediction can do without anything but the predictions for its own `prereq`.
      for (const { group, predicted } of graph.requisitesOf(subject))
        if (predicted || !predicting) pending.push({ subject: group, predicting: predicted })
    } else for (const member of subject) pending.push({ subject: member, predicting })
  }
  return false
}

function advance(frame: Frame): Vertex | undefined {
  const at = frame.entered++
  if ('low' in frame.subject) {
    const requisite = frame.requisites[at]
    return requisite && { subject: requisite.group, predicting: requisite.predicted }
  }
  const member = frame.subject[at]
  return member && { subject: member, predicting: frame.predicting }
}

function reportCycle(frames: readonly Frame[], problems: Problems): void {
  const links = frames.flatMap(({ subject, requisites, entered }) => {
    const requisite = requisites[entered - 1]
    return 'low' in subject && requisite !== undefined ? { id: subject.id, requisite } : []
  })
  const shown = links.slice(0, MAX_PATH_SHOWN)
  const path = shown.map(({ id }) => id)
  if (links.length > shown.length) path.push(`(${links.length - shown.length} more)`)
  const [location, ...chain] = shown.flatMap(({ requisite }) => requisite.locate() ?? [])
  problems.errors.push({ reason: `Recursive requisite found: ${[...path, path[0]].join(' -> ')}`, location, chain })
}
