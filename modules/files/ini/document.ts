import { remember } from '../../../shared/base/collections/remember.ts'
import { bareLines } from '../../../shared/base/text/lines.ts'

/** An option, or a line that is kept as it is, such as a comment. */
type Line =
  { readonly key: string; value: string } | { readonly key?: undefined; value: string; readonly isHeading?: true }

/** The options under one heading, or before the first. */
export class IniSection {
  #lines: Line[] = []
  #indent = 0
  /** What follows the heading on its line. */
  note = ''

  constructor(private readonly separator: string) {}

  /** Of a key that is repeated, the last value. */
  options(): Map<string, string> {
    return new Map(this.#lines.flatMap(({ key, value }) => (key === undefined ? [] : [[key, value] as const])))
  }

  /** A heading that comes again, as WireGuard's `[Peer]` does, stays a heading of its own. */
  repeatHeading(line: string): void {
    this.dropTrailingBlankLines()
    this.#lines.push({ value: `\n${line}`, isHeading: true })
    this.#indent = Number.POSITIVE_INFINITY
  }

  /** A new option takes the place of a commented-out one of its name. Of repeated headings, the last that has it counts. */
  set(key: string, value: string): void {
    const last = this.#lines.findLastIndex((line) => line.key === key)
    const start = this.#lines.findLastIndex((line, at) => at < last && 'isHeading' in line)
    const existing = this.#lines.findIndex((line, at) => at > start && line.key === key)
    const isCommentedOut = (line: Line): boolean =>
      line.key === undefined && line.value.startsWith('#') && this.#split(line.value.replace(/^#+/, ''))?.key === key
    const index = existing >= 0 ? existing : this.#lines.findIndex(isCommentedOut)
    const option = {
      key,
      value: value
        .replace(/\n\s*$/, '')
        .replace(/\n\s*\n/g, '\n')
        .replace(/\n(?=\S)/g, '\n\t'),
    }
    this.#lines[index < 0 ? this.#lines.length : index] = option
    this.#lines = this.#lines.filter((line, at) => at < start || line === option || line.key !== key)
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
    // Options lose their indent, so a bare word that kept its own would become part of the option above it.
    this.#lines.push(option ?? { value: isComment ? line : line.trimStart() })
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
      const [, heading, note = ''] = /^\[(.+?)\](\s*[#;].*)?$/.exec(line.trim()) ?? []
      if (heading === undefined) {
        current.parseLine(line)
        continue
      }
      const isRepeated = this.sections.has(heading)
      current = this.section(heading)
      if (isRepeated) current.repeatHeading(line.trim())
      else current.note = note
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
    const sections = Array.from(
      this.sections,
      ([name, section]) => `[${name}]${section.note}\n${section.format(separator)}`,
    )
    return [this.top.format(separator), ...sections].filter((part) => part !== '').join('\n')
  }
}
