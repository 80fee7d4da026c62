import { equals } from '../values/compare.ts'
import { repr } from '../values/repr.ts'
import type { Value } from '../values/value.ts'
import { ScriptObject } from './script-object.ts'
import { boundedStr } from './size-limits.ts'
import { characters } from './text.ts'

/** Text that is safe in HTML as it stands. Joining other text to it with `+`, `%` or its methods escapes that text. */
export class Markup extends ScriptObject {
  readonly typeName = 'Markup'

  constructor(readonly text: string) {
    super()
  }

  override repr(): string {
    return `Markup(${repr(this.text)})`
  }

  override str(): string {
    return this.text
  }

  override toData(): string {
    return this.text
  }

  override equals(other: Value): boolean {
    return equals(this.text, other)
  }

  override iterate(): Iterable<Value> {
    return this.text
  }

  override length(): number {
    return characters(this.text).length
  }
}

const ENTITIES = new Map(Object.entries({ '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&#34;', "'": '&#39;' }))

export function escapeHtml(value: Value): Markup {
  if (value instanceof Markup) return value
  return new Markup(boundedStr(value).replace(/[&<>"']/g, (char) => ENTITIES.get(char) ?? char))
}

/** `text` as Markup if `original`, from which it was made, is Markup. */
export function markedLike(original: Value, text: string): string | Markup {
  return original instanceof Markup ? new Markup(text) : text
}
