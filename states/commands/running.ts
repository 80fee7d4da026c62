import { EXTENSION_KINDS, type ExtensionKind } from '../../modules/api/agent.ts'
import type { Context } from '../../modules/api/context.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { STATE_OPTIONS } from '../../shared/config/state-options.ts'
import { BrineError } from '../../shared/errors/brine-error.ts'
import type { Args } from '../../shared/params/params.ts'
import { isTruthy } from '../../shared/values/compare.ts'
import type { Plain } from '../../shared/values/convert.ts'
import { Dict } from '../../shared/values/dict.ts'
import type { LowState } from '../compile/compile.ts'
import { RETCODE } from '../compile/problems.ts'
import { runStates } from '../run/run-states.ts'
import { pinnedSaltenv, type SessionRequest } from '../run/session.ts'
import { withStateLock } from '../run/state-lock.ts'
import type { SESSION_PARAMS } from './params.ts'
import { orMessages, Tree } from './tree.ts'

/** Does the work of a function that runs states, under the host's state lock. */
export function exclusively(
  fun: string,
  { queue, concurrent }: Args<typeof SESSION_PARAMS>,
  context: Context,
  work: () => Promise<Plain>,
): Promise<Plain> {
  const wait = Boolean(queue ?? readOptions(STATE_OPTIONS, context.opts).state_queue)
  return orMessages(context, () => (concurrent ? work() : withStateLock(context.agent, fun, wait, work)))
}

/** Runs states for their results, and marks the job as failed if one of them did. */
export async function resultsOf(state: LowState, tree: Tree, context: Context, onlyId?: string): Promise<Dict> {
  const { results, succeeded } = await runStates(state, tree.session, onlyId)
  if (!succeeded) context.fail(RETCODE.failedState)
  return results
}

export function withoutUneventful(results: Dict): Dict {
  return new Dict(
    [...results].filter(([, each]) => each instanceof Dict && (!each.get('result') || isTruthy(each.get('changes')))),
  )
}

/** Gives whether custom grains changed, and with them perhaps pillar and what the top file assigns. */
export async function sync(
  kinds: readonly ExtensionKind[],
  saltenvs: readonly string[],
  { agent }: Context,
): Promise<boolean> {
  const changed = await agent.syncExtensions(kinds, saltenvs)
  if ((changed.get('grains') ?? []).length === 0) return false
  await agent.refreshGrains()
  return true
}

export function kindsToSync(wanted: boolean | readonly string[]): readonly ExtensionKind[] {
  if (typeof wanted === 'boolean') return wanted ? EXTENSION_KINDS : []
  if (wanted.includes('all')) return EXTENSION_KINDS
  const unknown = wanted.find((name) => !EXTENSION_KINDS.some((kind) => kind === name))
  if (unknown !== undefined)
    throw new BrineError('unsupported', `Brine syncs ${EXTENSION_KINDS.join(', ')}, and not '${unknown}'`)
  return EXTENSION_KINDS.filter((kind) => wanted.includes(kind))
}

/** Opens the tree for a highstate, with the extensions of the environments that this minion takes states from. */
export async function openSynced(request: SessionRequest, context: Context): Promise<Tree> {
  if (!readOptions(STATE_OPTIONS, context.opts).autoload_dynamic_modules) return Tree.open(request, context)
  const pinned = pinnedSaltenv(request, context)
  const environments = pinned === undefined ? await context.files.environments() : [pinned]
  if (environments.length <= 1) {
    await sync(EXTENSION_KINDS, environments, context)
    return Tree.open(request, context)
  }
  // Only the top file can say which of several environments this minion uses, and another's modules must not reach it.
  const tree = await Tree.open(request, context)
  const used = [...(await tree.assigned()).keys()]
  return (await sync(EXTENSION_KINDS, used.length > 0 ? used : ['base'], context)) ? Tree.open(request, context) : tree
}
