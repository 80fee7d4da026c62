import { Dict } from './values/dict.ts'
import { isInt, type Value } from './values/value.ts'
import { resolvePlainScalar } from './yaml/scalar.ts'

/**
 * Follows a path such as `app:users:0:name` through dicts and lists; undefined if it leads nowhere.
 * Dicts are only ever asked for single keys, so that one that watches its readers sees exactly what was used.
 */
export function traverse(data: Value, path: string | readonly Value[], delimiter = ':'): Value | undefined {
  let current: Value | undefined = data
  for (const step of typeof path === 'string' ? path.split(delimiter) : path) {
    if (current instanceof Dict) current = stepIntoDict(current, step)
    else if (Array.isArray(current)) current = stepIntoList(current, step)
    else return undefined
  }
  return current
}

function stepIntoDict(dict: Dict, step: Value): Value | undefined {
  const found = dict.get(step)
  if (found !== undefined || typeof step !== 'string') return found
  // A path is text, but the key may have been read from YAML as a number, a boolean or None.
  if (step === '' || step.includes('_')) return undefined
  const typed = step === 'None' ? null : resolvePlainScalar(step)
  return typed === step ? undefined : dict.get(typed)
}

/** A list of dicts is searched for the key before a number is taken as an index. */
function stepIntoList(list: readonly Value[], step: Value): Value | undefined {
  const key = typeof step === 'string' && /^\s*[-+]?\d+\s*$/.test(step) ? Number(step) : step
  for (const item of list) {
    const found = item instanceof Dict ? item.get(key) : undefined
    if (found !== undefined) return found
  }
  return isInt(key) ? list.at(Number(key)) : undefined
}
