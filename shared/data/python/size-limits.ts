import { BrineError } from '../../base/errors/brine-error.ts'
import { Dict } from '../values/dict.ts'
import { str } from '../values/repr.ts'
import { sequenceItems, type Value } from '../values/value.ts'
import { deeper } from '../values/walk.ts'

const MAX_TEXT_LENGTH = 64_000_000
const MAX_ITEMS = 2_000_000
const MAX_INT_BITS = 65_536

export function checkTextLength(length: number): number {
  if (length <= MAX_TEXT_LENGTH) return length
  throw new BrineError('limit', `text would be longer than the limit of ${MAX_TEXT_LENGTH} characters`)
}

export function checkItemCount(count: number): number {
  if (count <= MAX_ITEMS) return count
  throw new BrineError('limit', `a collection would hold more than the limit of ${MAX_ITEMS} items`)
}

export function checkIntBits(bits: number): void {
  if (bits > MAX_INT_BITS) throw new BrineError('limit', `an integer would be past the limit of ${MAX_INT_BITS} bits`)
}

export function checkSize<T extends Value>(value: T): T {
  if (typeof value === 'string' || value instanceof Uint8Array) checkTextLength(value.length)
  else checkItemCount(sequenceItems(value)?.length ?? 0)
  return value
}

export function isContainer(value: Value): boolean {
  return value instanceof Dict || sequenceItems(value) !== undefined
}

/** Python's `str()`, refusing a value that is small in memory yet huge in print, such as `x = [x, x]` many times over. */
export function boundedStr(value: Value): string {
  if (isContainer(value)) checkPrintedSize(value)
  return str(value)
}

export function checkPrintedSize(root: Value): void {
  const enclosing: Value[] = []
  let items = 0
  let characters = 0
  const visit = (value: Value): void => {
    if (typeof value === 'string') characters += value.length
    const children = value instanceof Dict ? [...value].flat() : sequenceItems(value)
    if (children === undefined || enclosing.includes(value)) return
    items = checkItemCount(items + children.length)
    deeper(enclosing.length)
    enclosing.push(value)
    for (const child of children) visit(child)
    enclosing.pop()
  }
  visit(root)
  checkTextLength(characters)
}
