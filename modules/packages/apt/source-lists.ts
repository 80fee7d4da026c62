import { appendTo } from '../../../shared/base/collections/append-to.ts'
import { BrineError, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { joinLines } from '../../../shared/base/text/lines.ts'
import type { FileReader } from '../../files/host/reader.ts'
import { type Description, type Edits, linesOf, type RepositoryDraft } from '../system/repository-draft.ts'
import type { RepositoryArgs } from '../system/repository-params.ts'
import {
  architecturesOf,
  formatSourceLine,
  isSameArchive,
  meansTheSame,
  overlaps,
  parseSourceLine,
  type SourceLine,
  sameArchitectures,
} from './source-line.ts'
import { EMBEDDED_KEY, parseStanzas, serves, withoutRepository } from './source-stanzas.ts'

const MAIN_LIST = '/etc/apt/sources.list'
const LIST_FOLDER = '/etc/apt/sources.list.d'

interface Located extends SourceLine {
  readonly file: string
}

interface Entry extends Located {
  readonly index: number
}

/**
 * apt's lists of repositories. New ones are written as lines, and .sources files are edited only to take something out.
 * What an edit does not concern is kept as it is.
 */
export class SourceLists {
  constructor(private readonly files: FileReader) {}

  list(): Map<string, Description[]> {
    const byUri = new Map<string, Description[]>()
    for (const entry of this.#all()) appendTo(byUri, entry.uri, describe(entry, entry.file))
    return byUri
  }

  find(name: string): Description | undefined {
    const line = parseName(name)
    const entry = this.#all().find((each) => overlaps(each, line))
    return entry && describe(entry, entry.file)
  }

  isInUse(partOfUri: string): boolean {
    return this.#all().some(({ type, uri, disabled }) => type === 'deb' && !disabled && uri.includes(partOfUri))
  }

  /** `others` are the lines of the repositories that other states keep, which `clean_file` leaves. */
  draft(name: string, args: RepositoryArgs, others: readonly string[] = []): RepositoryDraft {
    const wanted = wantedLine(name, args)
    if (args.clean_file && args.file === undefined)
      throw new BrineError('invalid', 'clean_file needs the argument file')
    const kept = others.flatMap((other) => unlessRefused(() => parseName(other)) ?? [])
    const stanzas = this.#stanzaEntries().filter((entry) => !entry.disabled && isSameArchive(entry, wanted))
    if (wanted.disabled) {
      const draft = this.#draftLine(wanted, args, kept)
      return { ...draft, edits: new Map([...draft.edits, ...this.#stanzasWithout(wanted, stanzas)]) }
    }
    const asWritten = this.#draftLine(wanted, args, kept)
    if (stanzas.length === 0 || asWritten.edits.size === 0) return asWritten

    const options = optionsBeside(stanzas, wanted)
    const serving = stanzas.filter((entry) => serves(entry, wanted))
    const comps = wanted.comps.filter((comp) => !serving.some((entry) => entry.comps.includes(comp)))
    const [first] = serving
    if (first === undefined || comps.length > 0) {
      if (options.get('signed-by') === EMBEDDED_KEY)
        throw new BrineError('invalid', `${stanzas[0]?.file} holds the key of this repository, so add to it there`)
      return this.#draftLine({ ...wanted, options, comps }, args, kept)
    }
    const present = describe(first, first.file)
    return { before: present, after: present, edits: new Map() }
  }

  #draftLine(wanted: SourceLine, args: RepositoryArgs, kept: readonly SourceLine[]): RepositoryDraft {
    const candidates = this.#overlapping(wanted, args.file)
    const fits = (entry: Entry) => meansTheSame(entry, { ...wanted, comment: wanted.comment || entry.comment })
    // A commented-out twin says nothing while a live line for the same repository is there.
    const live = candidates.filter((entry) => !entry.disabled)
    const pool = live.length > 0 ? live : candidates
    const current = pool.find(fits) ?? pool[0]
    const before = current && describe(current, current.file)
    const file = args.file ?? current?.file ?? MAIN_LIST
    const isKept = (entry: Entry) => !overlaps(entry, wanted) && kept.some((other) => overlaps(entry, other))
    const rest = args.clean_file ? this.#entriesIn(file).filter((entry) => !fits(entry)) : []
    const unmanaged = rest.filter((entry) => !entry.disabled && !isKept(entry))
    if (before && current && fits(current) && unmanaged.length === 0) return { before, after: before, edits: new Map() }

    const line = formatSourceLine(wanted)
    const edits = new Map<string, string | undefined>()
    if (current && current.file !== file)
      edits.set(current.file, this.#without(current.file, new Map([[current.index, undefined]])))
    const lines = args.clean_file ? rest.filter(isKept).map(formatSourceLine) : linesOf(this.files.text(file))
    const inPlace = current?.file === file && !args.clean_file
    edits.set(file, joinLines(inPlace ? lines.with(current.index, line) : [...lines, line]))
    return { before, after: describe(wanted, file), edits }
  }

  /** Takes away only the components named, from lines with the same architectures. */
  draftRemoval(name: string): Edits {
    const unwanted = parseName(name)
    const byFile = new Map<string, Map<number, string | undefined>>()
    for (const entry of this.#overlapping(unwanted).filter((each) => sameArchitectures(each, unwanted))) {
      const comps = entry.comps.filter((comp) => !unwanted.comps.includes(comp))
      const rest = comps.length > 0 ? formatSourceLine({ ...entry, comps }) : undefined
      byFile.set(entry.file, (byFile.get(entry.file) ?? new Map()).set(entry.index, rest))
    }
    return new Map([
      ...Array.from(byFile, ([file, replacements]) => [file, this.#without(file, replacements)] as const),
      ...this.#stanzasWithout(unwanted, this.#stanzaEntries()),
    ])
  }

  #stanzasWithout(unwanted: SourceLine, entries: readonly Located[]): Edits {
    const holders = entries.filter((entry) => overlaps(entry, unwanted) && sameArchitectures(entry, unwanted))
    return new Map(holders.map(({ file }) => [file, withoutRepository(this.files.text(file), unwanted)]))
  }

  /** A file of sources.list.d goes with its last line. */
  #without(file: string, replacements: ReadonlyMap<number, string | undefined>): string | undefined {
    const lines = linesOf(this.files.text(file)).flatMap((line, index) =>
      replacements.has(index) ? (replacements.get(index) ?? []) : line,
    )
    return file !== MAIN_LIST && lines.join('').trim() === '' ? undefined : joinLines(lines)
  }

  #overlapping(line: SourceLine, alsoIn?: string): Entry[] {
    return this.#entries(alsoIn).filter((entry) => overlaps(entry, line))
  }

  #all(): Located[] {
    return [...this.#entries(), ...this.#stanzaEntries()]
  }

  #parts(ending: string): string[] {
    return (this.files.list(LIST_FOLDER) ?? [])
      .filter((name) => name.endsWith(ending))
      .map((name) => `${LIST_FOLDER}/${name}`)
  }

  #stanzaEntries(): Located[] {
    return this.#parts('.sources').flatMap((file) =>
      parseStanzas(this.files.text(file)).map((line) => ({ ...line, file })),
    )
  }

  #entries(alsoIn?: string): Entry[] {
    const parts = this.#parts('.list')
    return [...new Set([alsoIn ?? MAIN_LIST, MAIN_LIST, ...parts])].flatMap((file) => this.#entriesIn(file))
  }

  #entriesIn(file: string): Entry[] {
    return linesOf(this.files.text(file)).flatMap((text, index) => {
      const line = parseSourceLine(text)
      return line ? { ...line, file, index } : []
    })
  }
}

/** apt stops altogether if two entries of one archive disagree on how to trust it, so a line takes that from the stanzas. */
function optionsBeside(stanzas: readonly Located[], wanted: SourceLine): ReadonlyMap<string, string> {
  const options = new Map(wanted.options)
  for (const stanza of stanzas)
    for (const key of ['signed-by', 'trusted', 'check-valid-until', 'allow-insecure']) {
      const value = stanza.options.get(key)
      if (wanted.options.has(key) && wanted.options.get(key) !== value)
        throw new BrineError(
          'invalid',
          `${stanza.file} has this repository with another '${key}', and apt refuses to have both`,
        )
      if (value !== undefined) options.set(key, value)
    }
  return options
}

function parseName(name: string): SourceLine {
  const line = parseSourceLine(name)
  if (line === undefined)
    throw new BrineError(
      'invalid',
      "an apt repository is named by its whole line, such as 'deb URL DISTRIBUTION COMPONENT'",
    )
  return line
}

function wantedLine(name: string, args: RepositoryArgs): SourceLine {
  const line = parseName(name)
  const options = new Map(line.options)
  if (args.architectures?.length) options.set('arch', args.architectures.join())
  if (args.signedby) options.set('signed-by', args.signedby)
  const wanted = {
    ...line,
    options,
    disabled: args.disabled ?? args.enabled === false,
    dist: args.dist ?? line.dist,
    comps: args.comps ?? line.comps,
    comment: args.comments?.join(' ').replace(/\s+/g, ' ').trim() ?? line.comment,
  }
  // One malformed line stops apt altogether.
  const reread = parseSourceLine(formatSourceLine(wanted))
  if (
    reread === undefined ||
    !meansTheSame(reread, wanted) ||
    reread.dist !== wanted.dist ||
    wanted.dist.endsWith('/') !== (wanted.comps.length === 0)
  )
    throw new BrineError(
      'invalid',
      "apt would not accept this line: a distribution needs components, unless it ends in '/'",
    )
  if (args.file !== undefined && !(args.file.startsWith('/') && args.file.endsWith('.list')))
    throw new BrineError(
      'invalid',
      "file must be an absolute path that ends in '.list', or apt would not read the line",
    )
  return wanted
}

function describe(line: SourceLine, file: string): Description {
  const { type, uri, dist, comps, disabled, options } = line
  const signedby = options.get('signed-by') ?? ''
  return new Map(
    Object.entries({
      file,
      comps: [...comps],
      disabled,
      dist,
      type,
      uri,
      line: formatSourceLine(line),
      architectures: architecturesOf(line),
      signedby,
    }),
  )
}
