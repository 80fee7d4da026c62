import { randomInt } from 'node:crypto'
import { andThen } from '../../base/async/maybe-promise.ts'
import { BrineError } from '../../base/errors/brine-error.ts'
import { textOf } from '../../data/python/expect.ts'
import { Dict } from '../../data/values/dict.ts'
import { repr, str } from '../../data/values/repr.ts'
import { PyObject, sequenceItems, type Value } from '../../data/values/value.ts'
import { deeper } from '../../data/values/walk.ts'
import { parseYaml } from '../../data/yaml/load.ts'
import { BUILTIN_FILTERS } from '../jinja/builtins/filters/index.ts'
import type { Environment } from '../jinja/runtime/environment.ts'
import type { Output } from '../jinja/runtime/output.ts'
import type { Native } from '../jinja/values/native.ts'

/** A word or a number: wherever it stands, YAML reads it as a part of the scalar around it. */
const HARMLESS = /^(?:(?!__)(?:\w|-\d)[\w./@+-]*)?$/
const SERIALIZERS = new Set([
  'json',
  'tojson',
  'yaml',
  'python',
  'yaml_encode',
  'yaml_dquote',
  'yaml_squote',
  'dict_to_sls_yaml_params',
])
const INDEX_DIGITS = 8

/** What a placeholder stands for: `data` where it is a whole unquoted scalar, and else `text`. */
interface Printed {
  readonly text: string
  data?(): Value
}

/** Text that `indent` or `trim` made of other text. */
interface Reshaped {
  readonly filter: string
  readonly input: string
  again(input: string): string
}

/**
 * Keeps whatever `{{ }}` prints from changing the shape of a YAML document, for templates that print untrusted text. Each
 * printed value is replaced by a placeholder, and put back after parsing. So only the template's own text, in macros and
 * blocks too, makes keys, items and quotes.
 *
 * The placeholder of a list, a dict or a serializer's output is a number. The parser thus tells whether it stood alone and
 * unquoted, where it becomes the data, or within a string, where it stays text.
 */
export class PrintedValues {
  /** Whether Jinja had a part in the file. */
  hasWatched = false
  /** Random, so that no text can hold a placeholder. */
  readonly #prefix = Array.from({ length: 3 }, () => randomInt(10 ** 7, 10 ** 8)).join('')
  readonly #placeholders = new RegExp(`( ?)(?:t_)?${this.#prefix}(\\d{${INDEX_DIGITS}})`, 'g')
  readonly #printed: Printed[] = []
  /** These three are by the text that came of them. */
  readonly #data = new Map<string, () => Value>()
  readonly #captured = new Map<string, Output>()
  readonly #reshaped = new Map<string, Reshaped>()

  /** An environment whose output has placeholders. */
  watching(environment: Environment): Environment {
    this.hasWatched = true
    const { filters, print = str } = environment
    return {
      ...environment,
      filters: { get: (name) => this.#watchedFilter(name, filters?.get(name) ?? BUILTIN_FILTERS.get(name)) },
      print: (value) => {
        const text = print(value)
        // Python's quotes are not YAML's, so the text must not be parsed.
        const copy = mapLeaves(value, (leaf) => leaf)
        this.#data.set(text, () => copy)
        return text
      },
      onCaptured: (output) => this.#captured.set(output.text, output),
      finish: (output) => this.#protect(output),
    }
  }

  /** Puts printed data in its place in a parsed document. All printed text, within that data too, is still a placeholder. */
  expand(parsed: Value): Value {
    return mapLeaves(parsed, (leaf) => {
      const digits = typeof leaf === 'bigint' ? String(leaf) : ''
      if (!digits.includes(this.#prefix)) return leaf
      const isAlone = digits.length === this.#prefix.length + INDEX_DIGITS
      const data = isAlone ? this.#printed[Number(digits.slice(-INDEX_DIGITS))]?.data : undefined
      return data === undefined ? digits : this.hide(data(), () => true)
    })
  }

  /** Replaces the texts that `isUntrusted` picks with placeholders. */
  hide(value: Value, isUntrusted: (text: string) => boolean): Value {
    return mapLeaves(value, (leaf) =>
      typeof leaf === 'string' && !HARMLESS.test(leaf) && isUntrusted(leaf) ? this.#placeholder({ text: leaf }) : leaf,
    )
  }

  /** Puts the texts back. `check` sees each string that then holds one. */
  restore(value: Value, check: (text: string) => void = () => {}): Value {
    const printedText = (_placeholder: string, space: string, index: string): string => {
      const printed = this.#printed[Number(index)] ?? { text: '' }
      return isBlockList(printed) ? printed.text : space + printed.text
    }
    return mapLeaves(value, (leaf) => {
      if (typeof leaf !== 'string') return leaf
      const text = leaf.replace(this.#placeholders, printedText)
      if (text !== leaf) check(text)
      return text
    })
  }

  #protect(output: Output): Output {
    return output.withComputed((text) => this.#standIn(text, output))
  }

  /** `within` is the output that holds `text`, which may be all of it. */
  #standIn(text: string, within: Output, depth = 0): string {
    if (HARMLESS.test(text)) return text
    const data = this.#data.get(text)
    if (data !== undefined) return this.#placeholder({ text, data })
    const captured = this.#captured.get(text)
    if (captured !== undefined && captured !== within) return this.#protect(captured).text
    const reshaped = this.#reshaped.get(text)
    if (reshaped === undefined) return this.#placeholder({ text })
    // Text is indented for a block scalar, which takes the margin off again. Trimming is meant to last.
    const { filter, input, again } = reshaped
    if (filter === 'trim' && !this.#data.has(input) && !this.#captured.has(input)) return this.#placeholder({ text })
    return again(this.#standIn(input, within, deeper(depth)))
  }

  #placeholder(printed: Printed): string {
    const index = String(this.#printed.push(printed) - 1).padStart(INDEX_DIGITS, '0')
    const start = printed.data === undefined ? 't_' : isBlockList(printed) ? ' ' : ''
    return `${start}${this.#prefix}${index}`
  }

  #watchedFilter(name: string, filter: Native | undefined): Native | undefined {
    if (filter === undefined) return undefined
    if (SERIALIZERS.has(name))
      return (...call) =>
        andThen(filter(...call), (result) => {
          const text = textOf(result)
          if (text !== undefined) this.#data.set(text, () => parseYaml(text))
          return result
        })
    if (name === 'indent' || name === 'trim')
      return (called, [subject = null, ...rest], named, context) =>
        andThen(filter(called, [subject, ...rest], named, context), (result) => {
          const [input, text] = [textOf(subject), textOf(result)]
          const again = (other: string): string => str(filter(called, [other, ...rest], named, context) as Value)
          if (input !== undefined && text !== undefined && text !== input && !this.#reshaped.has(text))
            this.#reshaped.set(text, { filter: name, input, again })
          return result
        })
    if (name !== 'load_yaml') return filter
    return (called, positional, named, context) => {
      const captured = this.#captured.get(textOf(positional[0] ?? null) ?? '')
      if (captured === undefined) return filter(called, positional, named, context)
      return this.restore(this.expand(parseYaml(this.#protect(captured).text)))
    }
  }
}

/** Such a list may stand as far left as its key, which a scalar may not. So its placeholder begins with a space. */
function isBlockList({ text, data }: Printed): boolean {
  return data !== undefined && text.startsWith('- ')
}

/** Whether some text in `value`, if a template printed it, could add to a YAML document or to a list of arguments, or be read as something else. */
export function couldBeSeveralValues(value: Value): boolean {
  let could = false
  mapLeaves(value, (leaf) => {
    could ||= typeof leaf === 'string' && /[\p{Cc}\s"'\\,=[\]{}]|:$|^[-?:#&*!|>%@`]|^__/u.test(leaf)
    return leaf
  })
  return could
}

/** Copies lists and dicts, with each key and each other value passed through `change`. */
function mapLeaves(value: Value, change: (leaf: Value) => Value, depth = 0): Value {
  const visit = (item: Value): Value => mapLeaves(item, change, deeper(depth))
  if (value instanceof PyObject) return visit(value.toData())
  if (!(value instanceof Dict)) return sequenceItems(value)?.map(visit) ?? change(value)
  const copy = new Dict()
  for (const [written, item] of value) {
    const key = change(written instanceof PyObject ? written.toData() : written)
    if (copy.has(key)) throw new BrineError('invalid', `a printed value repeats the key ${repr(key)}`)
    copy.set(key, visit(item))
  }
  return copy
}
