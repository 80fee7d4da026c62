import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { isSaltState } from '../run/salt-states.ts'

const DOTTED_FUNCTION = /^[a-z_]\w*\.[a-z_]\w*$/i
const SLS_KEYWORDS = ['include', 'extend', 'exclude']

/** Whether a file that ends in `.sls` has nothing like a state in it, as with the sample pillar that formulas carry. */
export function isData(rendered: Value): boolean {
  if (!(rendered instanceof Dict) || rendered.size === 0) return false
  return !SLS_KEYWORDS.some((keyword) => rendered.has(keyword)) && !rendered.values().some(looksLikeState)
}

function looksLikeState(body: Value): boolean {
  if (typeof body === 'string') return DOTTED_FUNCTION.test(body)
  if (!(body instanceof Dict)) return false
  return [...body].some(([key, items]) => {
    if (isSaltState(str(key))) return true
    if (!Array.isArray(items)) return false
    return (
      DOTTED_FUNCTION.test(str(key)) ||
      items.some((item) => typeof item === 'string' && isSaltState(`${str(key)}.${item}`))
    )
  })
}
