import { diffArrays } from 'diff'
import { appendTo } from '../../shared/base/collections/append-to.ts'
import { equals } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { sequenceItems, typeName, type Value } from '../../shared/data/values/value.ts'
import { GLOBAL_ARGUMENTS } from '../compile/keywords.ts'
import { type Chunk, functionOf, tagOf } from '../compile/lower.ts'
import { type Content, type Fault, faultOf, type Outline } from './outline.ts'
import { type Reaction, reactionsTo } from './reactions.ts'

export interface FileChange {
  readonly path: string
  readonly before?: Content
  readonly after?: Content
}

/** One state that is added, removed or changed, or that only reacts to one that is. */
export interface StateChange {
  readonly before?: Chunk
  readonly after?: Chunk
  /** The names of those that differ. */
  readonly arguments: readonly string[]
  readonly files: readonly FileChange[]
  /** It would run at another point among the states that both revisions have. */
  readonly isMoved: boolean
  readonly reaction?: Reaction
}

/** Nothing in it is masked. */
export type Difference =
  | { readonly kind: 'unchanged' }
  | { readonly kind: 'changed'; readonly states: readonly StateChange[]; readonly wasBroken: boolean }
  | { readonly kind: 'broken'; readonly faults: readonly Fault[]; readonly wasBroken: boolean }

/** `order` is compared by what it leads to, since one new state renumbers all those after it. */
const NOT_ARGUMENTS = new Set(['state', '__id__', 'order', 'name_order'])
/** These matter to a managed file only through its contents. */
const CONTENT_ARGUMENTS = new Set(
  'source template context defaults contents contents_pillar contents_grains contents_newline'.split(' '),
)
/** Past this many moves, every state that is at another place counts as moved. */
const MAX_MOVES = 500

type Pair = readonly [before: Chunk | undefined, after: Chunk | undefined]

/** A fault that would fail one state, and that both revisions have, is no difference. */
export async function differenceOf(from: Outline, to: Outline): Promise<Difference> {
  const wasBroken = from.refusals.length > 0
  if (to.refusals.length > 0) return { kind: 'broken', faults: to.refusals, wasBroken }
  const [oldFaults, newFaults] = [stateFaults(from), stateFaults(to)]
  const known = new Set(oldFaults.map(identityOf))
  const added = newFaults.filter((fault) => !known.has(identityOf(fault)))
  if (added.length > 0) return { kind: 'broken', faults: added, wasBroken }
  if (wasBroken) return { kind: 'changed', states: [], wasBroken }

  const pairs = pairUp(from.chunks, to.chunks)
  const moved = movedAmong(pairs, from.chunks)
  const changes = pairs.map(([before, after]) => ({
    before,
    after,
    arguments: differingArguments(before, after),
    files: differingFiles(before && from.contents.get(before)?.files, after && to.contents.get(after)?.files),
    isMoved: after !== undefined && moved.has(after),
  }))
  const reactions = await reactionsTo(
    changes.flatMap((change) => (change.after !== undefined && changesHost(change) ? change.after : [])),
    to.graph,
  )
  const states = changes
    .map((change) => ({ ...change, reaction: change.after && reactions.get(change.after) }))
    .filter((change) => isEdited(change) || change.reaction !== undefined)
  return states.length === 0 ? { kind: 'unchanged' } : { kind: 'changed', states, wasBroken }
}

export function isEdited({ arguments: names, files, isMoved }: StateChange): boolean {
  return names.length > 0 || files.length > 0 || isMoved
}

function stateFaults({ faults, contents }: Outline): Fault[] {
  return [
    ...faults,
    ...[...contents].flatMap(([chunk, { error }]) => (error === undefined ? [] : faultOf(error, chunk))),
  ]
}

/** An edit further up a file moves a fault without making it another. */
function identityOf({ file, reason }: Fault): string {
  return `${file}\0${reason}`
}

/** In the new order, and then those that are gone. A state whose name or function was edited is still the same state. */
function pairUp(from: readonly Chunk[], to: readonly Chunk[]): Pair[] {
  const unpaired = new Map(from.map((chunk) => [tagOf(chunk), chunk]))
  const partners = to.map((chunk) => {
    const tag = tagOf(chunk)
    const partner = unpaired.get(tag)
    unpaired.delete(tag)
    return partner
  })
  const byId = (chunks: Iterable<Chunk>): Map<string, Chunk[]> => {
    const grouped = new Map<string, Chunk[]>()
    for (const chunk of chunks) appendTo(grouped, `${chunk.module} ${chunk.id}`, chunk)
    return grouped
  }
  const gone = byId(unpaired.values())
  const renamed = new Map<Chunk, Chunk>()
  for (const [id, [after, ...others]] of byId(to.filter((_chunk, index) => partners[index] === undefined))) {
    const [before, ...more] = gone.get(id) ?? []
    if (before === undefined || after === undefined || others.length + more.length > 0) continue
    renamed.set(after, before)
    unpaired.delete(tagOf(before))
  }
  return [
    ...to.map((chunk, index): Pair => [partners[index] ?? renamed.get(chunk), chunk]),
    ...Array.from(unpaired.values(), (chunk): Pair => [chunk, undefined]),
  ]
}

/** The fewest states whose moves explain the new order. */
function movedAmong(pairs: readonly Pair[], oldOrder: readonly Chunk[]): Set<Chunk | undefined> {
  const successors = new Map(pairs.filter(([before, after]) => before && after))
  const [was, is] = [oldOrder.flatMap((chunk) => successors.get(chunk) ?? []), [...successors.values()]]
  const elsewhere = is.filter((chunk, index) => chunk !== was[index])
  if (elsewhere.length === 0) return new Set()
  const edits = diffArrays<Chunk | undefined>(was, is, { maxEditLength: 2 * MAX_MOVES })
  return new Set(edits?.flatMap(({ added, value }) => (added ? value : [])) ?? elsewhere)
}

function differingArguments(before: Chunk | undefined, after: Chunk | undefined): string[] {
  if (before === after) return []
  const names: string[] = []
  const note = (key: Value): void => {
    if (!NOT_ARGUMENTS.has(str(key))) names.push(str(key))
  }
  after?.low.forEach((value, key) => {
    if (!isSame(before?.low.get(key), value)) note(key)
  })
  before?.low.forEach((_value, key) => {
    if (!after?.low.has(key)) note(key)
  })
  return names
}

/** Stricter than Python's `==`: `1` and `True` are written differently. */
function isSame(a: Value | undefined, b: Value | undefined): boolean {
  if (a === b) return true
  if (a === undefined || b === undefined || typeName(a) !== typeName(b)) return false
  if (a instanceof Dict && b instanceof Dict)
    return a.size === b.size && a.keys().every((key) => isSame(a.get(key), b.get(key)))
  const [left, right] = [sequenceItems(a), sequenceItems(b)]
  if (left === undefined || right === undefined) return equals(a, b)
  return left.length === right.length && left.every((item, index) => isSame(item, right[index]))
}

function differingFiles(from?: ReadonlyMap<string, Content>, to?: ReadonlyMap<string, Content>): FileChange[] {
  if (from === to) return []
  return [...new Set([...(to?.keys() ?? []), ...(from?.keys() ?? [])])]
    .map((path) => ({ path, before: from?.get(path), after: to?.get(path) }))
    .filter(({ before, after }) => before?.version !== after?.version)
}

/** Whether the state would find something to do on a host that is as the old revision has it. */
function changesHost({ before, after, arguments: names, files }: StateChange): boolean {
  if (before === undefined || after === undefined) return true
  const isCleaned = after.low.get('clean') === true
  if (files.some((file) => file.after !== undefined || isCleaned) && after.low.get('replace') !== false) return true
  const isFromTree =
    /^file\.(managed|recurse)$/.test(functionOf(after)) &&
    !/^(?!salt:)\w+:|^\//.test(str(after.low.get('source') ?? ''))
  return names.some(
    (name) => !name.startsWith('__') && !GLOBAL_ARGUMENTS.has(name) && !(isFromTree && CONTENT_ARGUMENTS.has(name)),
  )
}
