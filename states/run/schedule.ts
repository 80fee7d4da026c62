import type { Chunk } from '../compile/lower.ts'
import type { Problems } from '../compile/problems.ts'
import type { Graph, Requisite } from './graph.ts'
import type { Group } from './target-index.ts'

/** Run a state, or only find out what it would do, for the sake of a `prereq`. */
export interface Step {
  readonly chunk: Chunk
  readonly predicting: boolean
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

const MAX_CYCLES_REPORTED = 10
const MAX_PATH_SHOWN = 20

/** Salt's order of execution: each of `roots` in turn, after whatever it waits for, depth first. */
export function schedule(graph: Graph, roots: readonly Chunk[], problems: Problems): Step[] {
  const steps: Step[] = []
  const stack: Frame[] = []
  /** A vertex's place on the stack, or `done`. */
  const marks = { run: new Map<Chunk | Group, number | 'done'>(), predict: new Map<Chunk | Group, number | 'done'>() }
  const marksFor = ({ predicting }: Vertex) => (predicting ? marks.predict : marks.run)
  let cycles = 0

  function enter(vertex: Vertex): void {
    const { subject, predicting } = vertex
    const mark = marksFor(vertex).get(subject)
    if (mark === undefined) {
      marksFor(vertex).set(subject, stack.length)
      const requisites = 'low' in subject ? graph.requisitesOf(subject, predicting) : []
      stack.push({ subject, predicting, requisites, entered: 0 })
    } else if (mark !== 'done' && cycles++ < MAX_CYCLES_REPORTED) {
      reportCycle(stack.slice(mark), problems)
    }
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
      if ('low' in frame.subject) steps.push({ chunk: frame.subject, predicting: frame.predicting })
    }
  }
  return steps
}

function advance(frame: Frame): Vertex | undefined {
  const at = frame.entered++
  if ('low' in frame.subject) {
    const requisite = frame.requisites[at]
    return requisite && { subject: requisite.group, predicting: requisite.kind === 'prereq' }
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
