import { joinLines } from '../../../shared/base/text/lines.ts'
import { linesOf } from '../system/repository-draft.ts'
import { architecturesOf, isSameArchive, overlaps, type SourceLine, sameArchitectures } from './source-line.ts'

// A .sources file holds stanzas of fields, and each stanza stands for every combination of its types, URIs and suites.

/** A field with the lines that continue it, or a comment or blank line, which has no name. */
interface Field {
  /** In lower case. */
  readonly name?: string
  text: string
}

type Stanza = readonly Field[]

/** The fields that a one-line entry has as options, and their names there. */
const OPTIONS = new Map([
  ['architectures', 'arch'],
  ['signed-by', 'signed-by'],
  ['trusted', 'trusted'],
  ['check-valid-until', 'check-valid-until'],
  ['allow-insecure', 'allow-insecure'],
])

/** Stands for a key that is written out in the stanza, which a line has no way to say. */
export const EMBEDDED_KEY = '(embedded)'

/** The one-line entries that mean the same as a .sources file. */
export function parseStanzas(text: string | undefined): SourceLine[] {
  return stanzasOf(text).flatMap(expand)
}

/** The text without one repository, or undefined if none is left. A stanza that also names others is split. */
export function withoutRepository(text: string | undefined, unwanted: SourceLine): string | undefined {
  const stanzas = stanzasOf(text).flatMap((stanza) => subtract(stanza, unwanted))
  if (stanzas.flatMap(expand).length === 0) return undefined
  return stanzas.map((stanza) => joinLines(stanza.map((field) => field.text))).join('\n')
}

/** Whether a stanza's entry fetches the same archive as `line`, for all of its architectures. */
export function serves(entry: SourceLine, line: SourceLine): boolean {
  const offered = architecturesOf(entry)
  const hasArchitectures = offered.length === 0 || architecturesOf(line).every((each) => offered.includes(each))
  return entry.type === line.type && isSameArchive(entry, line) && hasArchitectures
}

function stanzasOf(text: string | undefined): Stanza[] {
  let stanza: Field[] = []
  const stanzas = [stanza]
  for (const line of linesOf(text)) {
    const previous = stanza.findLast(({ name }) => name !== undefined)
    if (line.trim() === '') {
      stanza = []
      stanzas.push(stanza)
    } else if (previous !== undefined && /^\s/.test(line)) previous.text += `\n${line}`
    else stanza.push({ name: /^([\w-]+)\s*:/.exec(line)?.[1]?.toLowerCase(), text: line })
  }
  return stanzas.filter((fields) => fields.length > 0)
}

function wordsOf(stanza: Stanza, name: string): string[] {
  const text = stanza.findLast((field) => field.name === name)?.text ?? ''
  return text.slice(text.indexOf(':') + 1).match(/\S+/g) ?? []
}

function expand(stanza: Stanza): SourceLine[] {
  const options = [...OPTIONS].flatMap(([field, option]) => {
    const value = wordsOf(stanza, field).join()
    return value === '' ? [] : [[option, value.startsWith('-----BEGIN') ? EMBEDDED_KEY : value] as const]
  })
  const common = {
    disabled: /^(no|false|off|0)$/i.test(wordsOf(stanza, 'enabled').join()),
    options: new Map(options),
    comps: wordsOf(stanza, 'components'),
    comment: '',
  }
  return wordsOf(stanza, 'types').flatMap((type) =>
    wordsOf(stanza, 'uris').flatMap((uri) => wordsOf(stanza, 'suites').map((dist) => ({ ...common, type, uri, dist }))),
  )
}

/** What is left is the other types; then this type's other URIs; then their other suites; then their other components. */
function subtract(stanza: Stanza, unwanted: SourceLine): Stanza[] {
  const entry = expand(stanza).find((each) => overlaps(each, unwanted) && sameArchitectures(each, unwanted))
  if (entry === undefined) return [stanza]
  const taken = { types: [entry.type], uris: [entry.uri], suites: [entry.dist], components: unwanted.comps }
  const rest: Stanza[] = []
  let narrowed = stanza
  for (const [name, words] of Object.entries(taken)) {
    const others = wordsOf(narrowed, name).filter((word) => !words.includes(word))
    if (others.length > 0) rest.push(withWords(narrowed, name, others))
    narrowed = withWords(narrowed, name, words)
  }
  return rest
}

function withWords(stanza: Stanza, name: string, words: readonly string[]): Stanza {
  return stanza.map((field) =>
    field.name === name ? { name, text: `${field.text.split(':', 1)[0]}: ${words.join(' ')}` } : field,
  )
}
