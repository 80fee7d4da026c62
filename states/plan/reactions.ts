import { Catalog } from '../../modules/api/catalog.ts'
import { appendTo } from '../../shared/base/collections/append-to.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { builtInStates } from '../catalog.ts'
import { type Chunk, functionOf } from '../compile/lower.ts'
import type { Graph } from '../run/graph.ts'
import type { Group } from '../run/target-index.ts'
import { triggerKindOf } from '../run/triggers.ts'

export interface Reaction {
  /** Such as `restarts`. */
  readonly action: string
  /** The states that set it off. */
  readonly causes: readonly Chunk[]
}

const states = new Catalog(builtInStates)

const WAITING = /^(cmd|module|event)\.(wait|watch)/
const ACTIONS = new Map([
  ['service.dead', 'stops'],
  ['mount.mounted', 'remounts'],
])

/** The states that `watch`, `listen`, `onchanges` and `prereq` set off, directly or through others, when these change. */
export async function reactionsTo(changed: readonly Chunk[], graph: Graph): Promise<Map<Chunk, Reaction>> {
  const sources = new Set(changed.filter((chunk) => !waitsForTrigger(chunk, graph)))
  if (sources.size === 0) return new Map()
  const { groupsOf, handlersOf } = wire(graph)
  const reactions = new Map<Chunk, Reaction & { causes: Chunk[] }>()
  for (const source of sources) {
    for (const { chunk, isWatch } of (groupsOf.get(source) ?? []).flatMap((group) => handlersOf.get(group) ?? [])) {
      if (chunk === source || (isWatch && !(await reacts(chunk)))) continue
      const reaction = reactions.get(chunk) ?? { action: isWatch ? actionOf(chunk) : 'runs', causes: [] }
      if (reaction.causes.at(-1) !== source) reaction.causes.push(source)
      reactions.set(chunk, reaction)
      sources.add(chunk)
    }
  }
  return reactions
}

/** An edit to such a state does not make it run. */
function waitsForTrigger(chunk: Chunk, graph: Graph): boolean {
  return (
    WAITING.test(functionOf(chunk)) ||
    graph.requisitesOf(chunk).some(({ kind }) => /^(onchanges|onfail|prereq$)/.test(kind))
  )
}

/** For a state with no reaction of its own, `watch` is only `require`. One that is not built in may have one. */
async function reacts(chunk: Chunk): Promise<boolean> {
  const definition = await states.find(functionOf(chunk))
  return definition === undefined || definition.react !== undefined
}

function actionOf(chunk: Chunk): string {
  if (functionOf(chunk) === 'service.running') return isTruthy(chunk.low.get('reload')) ? 'reloads' : 'restarts'
  return ACTIONS.get(functionOf(chunk)) ?? 'runs'
}

function wire(graph: Graph) {
  const handlersOf = new Map<Group, { chunk: Chunk; isWatch: boolean }[]>()
  for (const chunk of graph.chunks) {
    for (const { kind, group } of graph.requisitesOf(chunk))
      if (kind === 'prereq' || triggerKindOf(kind) !== undefined)
        appendTo(handlersOf, group, { chunk, isWatch: triggerKindOf(kind) === 'watch' })
  }
  for (const { listener, group } of graph.listens) appendTo(handlersOf, group, { chunk: listener, isWatch: true })
  const groupsOf = new Map<Chunk, Group[]>()
  for (const group of handlersOf.keys()) for (const member of group) appendTo(groupsOf, member, group)
  return { groupsOf, handlersOf }
}
