import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { joinLines } from '../../../shared/base/text/lines.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../../shared/data/values/value.ts'
import type { FileReader } from '../../files/host/reader.ts'
import { type Description, type Edits, linesOf, type RepositoryDraft } from '../system/repository-draft.ts'
import type { RepositoryArgs } from '../system/repository-params.ts'

const LOCATIONS = ['baseurl', 'mirrorlist', 'metalink']
const TRUTH = new Map(Object.entries({ true: '1', yes: '1', on: '1', false: '0', no: '0', off: '0' }))

/** A line, with the indented lines that continue it. `key` is undefined for a header, a comment or a blank. */
interface Item {
  readonly key?: string
  readonly text: string
}

interface Section {
  /** Empty for what comes before the first header. */
  readonly id: string
  readonly items: readonly Item[]
}

/** The .repo files in a folder. Lines that an edit does not concern are kept as they are. */
export class RepoFiles {
  constructor(
    private readonly files: FileReader,
    private readonly folder: string,
  ) {}

  list(): Map<string, Description> {
    return new Map(this.#all().map(({ section, file }) => [section.id, describe(section, file)]))
  }

  find(id: string): Description | undefined {
    return this.list().get(id)
  }

  draft(id: string, args: RepositoryArgs): RepositoryDraft {
    if (!/^\w[\w.:-]*$/.test(id)) throw new BrineError('invalid', `${JSON.stringify(id)} is not a valid repository id`)
    const found = this.#all().find(({ section }) => section.id === id)
    const file = found?.file ?? `${this.folder}/${id}.repo`
    const section = found?.section ?? { id, items: [{ text: `[${id}]` }] }
    const edited = withComments(withSettings(section, wantedSettings(id, args, found === undefined)), args.comments)
    const after = describe(edited, file)
    if (!LOCATIONS.some((key) => after.has(key)))
      throw new BrineError('invalid', `the repository ${id} needs one of ${LOCATIONS.join(', ')}`)
    const before = found && describe(section, file)
    if (format([edited]) === format([section])) return { before, after, edits: new Map() }
    const sections = this.#sectionsIn(file)
    const all = found ? sections.map((each) => (each.id === id ? edited : each)) : [...sections, edited]
    return { before, after, edits: new Map([[file, format(all)]]) }
  }

  draftRemoval(id: string): Edits {
    const files = this.#all()
      .filter(({ section }) => section.id === id)
      .map(({ file }) => file)
    return new Map(
      files.map((file) => {
        const rest = this.#sectionsIn(file).filter((section) => section.id !== id)
        return [file, rest.some((section) => section.id !== '') ? format(rest) : undefined]
      }),
    )
  }

  #all(): { section: Section; file: string }[] {
    const files = (this.files.list(this.folder) ?? [])
      .filter((name) => name.endsWith('.repo'))
      .map((name) => `${this.folder}/${name}`)
    return files.flatMap((file) =>
      this.#sectionsIn(file)
        .slice(1)
        .map((section) => ({ section, file })),
    )
  }

  #sectionsIn(file: string): Section[] {
    let section = { id: '', items: [] as Item[] }
    const sections = [section]
    for (const text of linesOf(this.files.text(file))) {
      const id = /^\[([^\]]+)\]/.exec(text)?.[1]
      if (id !== undefined) {
        section = { id, items: [] }
        sections.push(section)
      }
      const previous = section.items.at(-1)
      if (previous?.key !== undefined && /^\s+\S/.test(text))
        section.items.splice(-1, 1, { ...previous, text: `${previous.text}\n${text}` })
      else section.items.push({ key: /^([\w.-]+)\s*=/.exec(text)?.[1], text })
    }
    return sections
  }
}

/** An empty value means that the setting goes. */
function wantedSettings(id: string, args: RepositoryArgs, isNew: boolean): Map<string, string> {
  const settings = new Map(Array.from(args.settings, ([key, value]) => [str(key), settingText(value)]))
  for (const key of settings.keys())
    if (!/^[\w.-]+$/.test(key)) throw new BrineError('invalid', `${JSON.stringify(key)} is not a valid setting`)
  if (settings.get('baseurl') && settings.get('mirrorlist'))
    throw new BrineError('invalid', "Only one of 'mirrorlist' and 'baseurl' can be specified")
  if (settings.get('baseurl')) settings.set('mirrorlist', '')
  else if (settings.get('mirrorlist')) settings.set('baseurl', '')
  if (args.humanname || isNew) settings.set('name', settingText(args.humanname || settings.get('name') || id))
  return settings.set('enabled', settingText(args.enabled ?? !args.disabled))
}

function settingText(value: Value): string {
  if (typeof value === 'boolean') return value ? '1' : '0'
  return linesIn(value === null ? '' : asItems(value).map(str).join('\n'))
}

function linesIn(value: string): string {
  return value
    .split(/[\r\n]/)
    .flatMap((line) => line.trim() || [])
    .join('\n')
}

function valueIn({ text }: Item): string {
  return linesIn(text.slice(text.indexOf('=') + 1))
}

function withSettings({ id, items: original }: Section, settings: ReadonlyMap<string, string>): Section {
  // zypper writes file:///path as file:/path.
  const canonical = (value: string) => TRUTH.get(value.toLowerCase()) ?? value.replace(/^(\w+):\/\/\//gm, '$1:/')
  const items = [...original]
  for (const [key, value] of settings) {
    const at = items.findLastIndex((item) => item.key === key)
    const item = items[at]
    const implied = key === 'enabled' && original.length > 1 ? '1' : ''
    if (canonical(item ? valueIn(item) : implied) === canonical(value)) continue
    const replacement = value === '' ? [] : [{ key, text: `${key}=${value.replaceAll('\n', '\n ')}` }]
    if (item) items.splice(at, 1, ...replacement)
    else
      items.splice(
        Math.max(
          0,
          items.findLastIndex((each) => each.key !== undefined),
        ) + 1,
        0,
        ...replacement,
      )
  }
  return { id, items }
}

function commentsIn({ items }: Section): string[] {
  return items.filter(({ text }) => text.startsWith('#')).map(({ text }) => text.replace(/^#\s*/, ''))
}

function withComments(section: Section, comments: readonly string[] | undefined): Section {
  const wanted = comments && linesOf(linesIn(comments.join('\n'))).map((line) => line.replace(/^#\s*/, ''))
  if (wanted === undefined || wanted.join('\n') === commentsIn(section).join('\n')) return section
  const items = section.items.filter(({ text }) => /^[^#]/.test(text))
  return { id: section.id, items: [...items, ...wanted.map((line) => ({ text: `# ${line}` })), { text: '' }] }
}

function format(sections: readonly Section[]): string {
  return joinLines(sections.flatMap(({ items }) => items.map(({ text }) => text)))
}

function describe(section: Section, file: string): Description {
  const settings = section.items.flatMap((item) => (item.key === undefined ? [] : [[item.key, valueIn(item)] as const]))
  return new Map<string, string | string[]>([...settings, ['comments', commentsIn(section)], ['file', file]])
}
