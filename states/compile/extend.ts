import { type Argument, argument, type Block, type Declaration, excluded, type High } from './high.ts'
import { HighIndex } from './high-index.ts'
import { REQUISITES } from './keywords.ts'
import type { Problems } from './problems.ts'

/** Merges every `extend` into the declaration that it names. */
export function applyExtensions(high: High, problems: Problems): void {
  const index = new HighIndex(high)
  const excludedSls = new Set<string | undefined>(excluded(high, 'sls'))
  for (const extension of high.extensions.splice(0)) {
    const target = high.declarations.get(extension.id) ?? findExtended(extension, index, problems)
    if (target !== undefined && !excludedSls.has(extension.sls)) extendDeclaration(target, extension.blocks)
  }
}

/** The one declaration that has the extension's first module, under this ID or name. */
export function findExtended(extension: Declaration, index: HighIndex, problems: Problems): Declaration | undefined {
  const [module = 'id'] = extension.blocks.keys()
  const reference = { module, name: extension.id }
  const [found, rival] = index.find(reference)
  if (found !== undefined && rival === undefined) return found.declaration
  const complaint = `Cannot extend ID '${extension.id}' in '${extension.saltenv ?? 'base'}:${extension.sls ?? ''}'`
  if (found === undefined || rival === undefined)
    problems.error(`${complaint}: no ${module} state has that ID or name.`, extension.locate(), reference)
  else
    problems.error(
      `${complaint}: it could mean '${found.declaration.id}' or '${rival.declaration.id}'. Use one of those IDs.`,
      extension.locate(),
    )
  return undefined
}

export function extendDeclaration(target: Declaration, blocks: ReadonlyMap<string, Block>): void {
  for (const [module, block] of blocks) {
    const existing = target.blocks.get(module)
    if (existing === undefined) target.blocks.set(module, block)
    else for (const item of block.items) mergeItem(existing.items, item)
  }
}

function mergeItem(items: (string | Argument)[], added: string | Argument): void {
  let merged = false
  for (const [at, item] of items.entries()) {
    if (typeof item === 'string' || typeof added === 'string') {
      if (typeof item !== typeof added) continue
      items[at] = added
      merged = true
    } else if (item.key === added.key) {
      items[at] = REQUISITES.has(item.key) ? concatenate(item, added) : added
      merged = true
    } else if (item.key === 'names' && added.key === 'name') {
      items[at] = added
    }
  }
  if (!merged) items.push(added)
}

function concatenate(first: Argument, second: Argument): Argument {
  // What is not a list stays, for the check of the declarations to report.
  if (!Array.isArray(first.value)) return first
  if (!Array.isArray(second.value)) return second
  const split = first.value.length
  const joined = argument(first.key, [...first.value, ...second.value], (...keys) => {
    const [key, index] = keys
    return key === first.key && typeof index === 'number' && index >= split
      ? second.locate(key, index - split)
      : first.locate(...keys)
  })
  return { ...joined, pairs: first.pairs.copy().update(joined.pairs) }
}
