import { remember } from '../../../shared/collections/remember.ts'
import { bareLines } from '../../../shared/text/lines.ts'

/** An option, or a line that is kept as it is, such as a comment. */
type Line = { readonly key: string; value: string } | { readonly key?: undefined; value: string }

/** The options under one heading, or before the first. */
export class IniSection {
  #lines: Line[] = []
  #indent = 0

  constructor(private readonly separator: string) {}

  /** Of a key that is repeated, the last value. */
  options(): Map<string, string> {
    return new Map(this.#lines.flatMap(({ key, value }) => (key === undefined ? [] : [[key, value] as const])))
  }

  /** A new option takes the place of a commented-out one of its name. */
  set(key: string, value: string): void {
    const existing = this.#lines.findIndex((line) => line.key === key)
    const isCommentedOut = (line: Line): boolean =>
      line.key === undefined && line.value.startsWith('#') && this.#split(line.value.replace(/^#+/, ''))?.key === key
    const index = existing >= 0 ? existing : this.#lines.findIndex(isCommentedOut)
    const option = { key, value }
    this.#lines[index < 0 ? this.#lines.length : index] = option
    this.#lines = this.#lines.filter((line) => line === option || line.key !== key)
  }

  remove(key: string): string | undefined {
    const value = this.options().get(key)
    this.#lines = this.#lines.filter((line) => line.key !== key)
    return value
  }

  /** A line that is indented further than the option above it continues that option. */
  parseLine(line: string): void {
    if (line.trim() === '' && this.#lines.length === 0) return
    const indent = (/^\s*/.exec(line)?.[0] ?? '').replaceAll('\t', '    ').length
    const previous = this.#lines.at(-1)
    const isComment = /^\s*([#;]|$)/.test(line)
    if (!isComment && previous && indent > this.#indent && this.#lines.some(({ key }) => key !== undefined)) {
      previous.value += `\n${line}`
      return
    }
    const option = isComment ? undefined : this.#split(line)
    if (option !== undefined) this.#indent = indent
    this.#lines.push(option ?? { value: line })
  }

  /** The blank lines between sections are written afresh. */
  dropTrailingBlankLines(): void {
    this.#lines.length = this.#lines.findLastIndex(({ key, value }) => key !== undefined || value.trim() !== '') + 1
  }

  format(separator: string): string {
    return this.#lines
      .map(({ key, value }) => `${key === undefined ? '' : key + separator}${value}\n`)
      .join('')
      .replace(/^\n+/, '')
  }

  #split(line: string): { key: string; value: string } | undefined {
    const text = line.trimStart()
    const separator = this.separator.trim()
    const at = separator === '' ? text.search(/\s/) : text.indexOf(separator)
    if (at < 1) return undefined
    return { key: text.slice(0, at).trimEnd(), value: text.slice(at + separator.length).trimStart() }
  }
}

/** An INI file, which is written back in the layout that Salt gives it. */
export class IniDocument {
  readonly top: IniSection
  readonly sections = new Map<string, IniSection>()

  constructor(
    text: string,
    private readonly separator: string,
  ) {
    this.top = new IniSection(separator)
    let current = this.top
    for (const line of bareLines(text)) {
      const heading = /^\[(.+)\]$/.exec(line.trim())?.[1]
      if (heading === undefined) current.parseLine(line)
      else current = this.section(heading)
    }
    for (const section of [this.top, ...this.sections.values()]) section.dropTrailingBlankLines()
  }

  /** Adds the section if it is missing. */
  section(name: string): IniSection {
    return remember(this.sections, name, () => new IniSection(this.separator))
  }

  format(noSpaces = false): string {
    const bare = this.separator.trim()
    const separator = bare === '' ? ' ' : noSpaces ? bare : ` ${bare} `
    const sections = Array.from(this.sections, ([name, section]) => `[${name}]\n${section.format(separator)}`)
    return [this.top.format(separator), ...sections].filter((part) => part !== '').join('\n')
  }
}
