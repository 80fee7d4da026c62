import { remember } from '../collections/remember.ts'
import { compileGlob } from '../python/glob.ts'
import { Dict } from '../values/dict.ts'
import { sequenceItems, type Value } from '../values/value.ts'
import { Walk } from '../values/walk.ts'
import { MIN_SECRET_LENGTH, type Secret } from './forms.ts'

/** The text and bytes at any depth below a key that matches one of the wildcards. */
export function secretsUnderKeys(data: Value, patterns: readonly string[]): Secret[] {
  const matchers = patterns.map((pattern) => compileGlob(pattern.toLowerCase()))
  const verdicts = new Map<string, boolean>()
  return collect(data, false, (key) =>
    remember(verdicts, key, () => matchers.some((matches) => matches(key.toLowerCase()))),
  )
}

/** All the text and bytes that could be masked, keys apart. */
export function stringsIn(data: Value): Secret[] {
  return collect(data, true, () => true)
}

function collect(data: Value, all: boolean, isSecretKey: (key: string) => boolean): Secret[] {
  const found: Secret[] = []
  const walk = new Walk()
  function visit(value: Value, wanted: boolean): void {
    const items = sequenceItems(value)
    if (typeof value === 'string' || value instanceof Uint8Array) {
      if (wanted && value.length >= MIN_SECRET_LENGTH) found.push(value)
    } else if (value instanceof Dict) {
      walk.within(value.size, () => {
        value.forEach((item, key) => {
          visit(item, wanted || (typeof key === 'string' && isSecretKey(key)))
        })
      })
    } else if (items !== undefined) {
      walk.within(items.length, () => {
        for (const item of items) visit(item, wanted)
      })
    }
  }
  visit(data, all)
  return found
}
