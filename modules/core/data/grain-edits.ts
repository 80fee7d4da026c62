import { traverse } from '../../../shared/data/traverse.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Context } from '../../api/context.ts'

export interface Assignment {
  readonly path: readonly string[]
  readonly value: Value
  /** Allows a dict or list to replace, or be replaced by, something else. */
  readonly force?: boolean
  /** None removes the key. */
  readonly destructive?: boolean
}

/** The top-level grain as it would become, with None for one to remove, or why it may not. Changes nothing itself. */
export function assign(grains: Dict, assignment: Assignment): Dict | { readonly refusal: string } {
  const { path, force, destructive } = assignment
  const existing = traverse(grains, path) ?? null
  const key = path.join(':')
  if (!force && isContainer(existing))
    return { refusal: `The key '${key}' exists but is a dict or a list. Use 'force=True' to overwrite.` }
  if (!force && existing !== null && isContainer(assignment.value))
    return {
      refusal: `The key '${key}' exists and the given value is a dict or a list. Use 'force=True' to overwrite.`,
    }

  let { value } = assignment
  const parents = [...path]
  while (parents.length > 1) {
    const step = parents.pop() ?? ''
    const parent = deepCopy(traverse(grains, parents) ?? new Dict())
    if (parent instanceof Dict) {
      if (value === null && destructive) parent.delete(step)
      else parent.set(step, value)
      value = parent
    } else if (Array.isArray(parent)) value = withEntry(parent, step, value)
    else if (force || parent === step) value = new Dict([[step, value]])
    else {
      const held = `The key '${parents.join(':')}' value is '${str(parent)}'`
      return { refusal: `${held}, which is different from the provided key '${step}'. Use 'force=True' to overwrite.` }
    }
  }
  return new Dict([[parents[0] ?? '', value]])
}

function isContainer(value: Value): boolean {
  return value instanceof Dict || Array.isArray(value)
}

/** In a list, a key is a one-entry dict, or a bare word that becomes one. */
function withEntry(list: Value[], key: string, value: Value): Value[] {
  const holds = (item: Value): boolean => item === key || (item instanceof Dict && item.has(key))
  const entry = (item: Value): Dict => (item instanceof Dict ? item : new Dict()).set(key, value)
  return list.some(holds) ? list.map((item) => (holds(item) ? entry(item) : item)) : [...list, entry(key)]
}

/** Writes top-level grains to the static grains file. */
export async function saveGrains(context: Context, values: Dict, destructive = false): Promise<Dict> {
  await context.agent.editStaticGrains((grains) => {
    for (const [name, value] of values) {
      if (value === null && destructive) grains.delete(name)
      else grains.set(name, value)
    }
  })
  return values
}
