import { EXTENSION_KINDS, type ExtensionKind } from '../../modules/api/agent.ts'
import type { Context } from '../../modules/api/context.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { STATE_OPTIONS } from '../../shared/config/state-options.ts'
import { pinnedSaltenv, type SessionRequest } from '../run/session.ts'
import { settleGrains, Tree } from './tree.ts'

/** Gives whether the grains may have changed, and with them perhaps pillar and what the top file assigns. */
export async function sync(
  kinds: readonly ExtensionKind[],
  saltenvs: readonly string[],
  context: Context,
): Promise<boolean> {
  await context.agent.syncExtensions(kinds, saltenvs)
  return settleGrains(context)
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
