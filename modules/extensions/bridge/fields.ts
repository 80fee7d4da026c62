import { readAs, type ValueType } from '../../../shared/data/params/types.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'

/** One field of a message from Python. */
export function field<T>(message: Dict, name: string, type: ValueType<T>): T {
  return readAs(type, message.get(name) ?? null, `'${name}' from Python`)
}
