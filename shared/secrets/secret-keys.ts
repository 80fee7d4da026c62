import { compileGlob } from '../python/glob.ts'
import { Dict } from '../values/dict.ts'
import { sequenceItems, type Value } from '../values/value.ts'
import { deeper } from '../values/walk.ts'
import { MIN_SECRET_LENGTH, type Secret } from './forms.ts'

/** The text and bytes at any depth below a key that matches one of the wildcards. */
export function secretsUnderKeys(data: Value, patterns: readonly string[]): Secret[] {
  const matchers = patterns.map((pattern) => compileGlob(pattern.toLowerCase()))
  return collect(data, false, (key) => matchers.some((matches) => matches(key.toLowerCase())))
}

/** All the text and bytes that could be masked, keys apart. */
export function stringsIn(data: Value): Secret[] {
  return collect(data, true, () => true)
}

function collect(data: Value, all: boolean, isSecretKey: (key: string) => boolean): Secret[] {
  const found: Secret[] = []
  function visit(value: Value, wanted: boolean, depth: number): void {
    if (typeof value === 'string' || value instanceof Uint8Array) {
      if (wanted && value.length >= MIN_SECRET_LENGTH) found.push(value)
    } else if (value instanceof Dict) {
      for (const [key, item] of value)
        visit(item, wanted || (typeof key === 'string' && isSecretKey(key)), deeper(depth))
    } else for (const item of sequenceItems(value) ?? []) visit(item, wanted, deeper(depth))
  }
  visit(data, all, 0)
  return found
}
