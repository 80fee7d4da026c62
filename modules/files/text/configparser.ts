import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines } from '../../../shared/base/text/lines.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import type { Value } from '../../../shared/data/values/value.ts'

/** The lines of each option's value. */
type Section = Map<string, string[]>

/**
 * Reads by the rules of Python's configparser. What that refuses is an error here too, since a merge would drop it. Each
 * section gets the `defaults` that neither it nor the file's own DEFAULT section sets.
 */
export function loadConfigParser(source: string, defaults: ReadonlyMap<string, string>): Value {
  const sections = new Map<string, Section>()
  let section: Section | undefined
  let option: { readonly indent: number; readonly lines: string[] } | undefined
  for (const [index, line] of bareLines(source).entries()) {
    const fault = (reason: string) =>
      new BrineError('invalid', `configparser cannot read the file: line ${index + 1} ${reason}`)
    const [text, indent] = [line.trim(), line.search(/\S/)]
    const heading = /^\[(.+)\]/.exec(text)?.[1]
    if (/^[#;]/.test(text)) continue
    if (text === '' || (option !== undefined && indent > option.indent)) option?.lines.push(text)
    else if (heading !== undefined) {
      if (sections.has(heading)) throw fault('repeats a section')
      section = new Map()
      sections.set(heading, section)
      option = undefined
    } else {
      const [, name, value = ''] = /^([^=:]+)[=:](.*)$/s.exec(text) ?? []
      const key = name?.trimEnd().toLowerCase()
      if (section === undefined) throw fault('comes before the first section')
      if (key === undefined) throw fault('is neither a section nor an option with a value')
      if (section.has(key)) throw fault('repeats an option')
      option = { indent, lines: [value.trim()] }
      section.set(key, option.lines)
    }
  }
  const inherited = [...defaults].filter(([key]) => !sections.get('DEFAULT')?.has(key))
  const values = (name: string, options: Section) =>
    new Map([...(name === 'DEFAULT' ? [] : inherited), ...valuesOf(options)])
  return fromPlain(new Map(Array.from(sections, ([name, options]) => [name, values(name, options)])))
}

function valuesOf(section: Section): Map<string, string> {
  return new Map(Array.from(section, ([key, lines]) => [key, lines.join('\n').trimEnd()]))
}
