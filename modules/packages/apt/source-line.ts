/** One line of sources.list. */
export interface SourceLine {
  readonly disabled: boolean
  readonly type: string
  readonly options: ReadonlyMap<string, string>
  readonly uri: string
  readonly dist: string
  readonly comps: readonly string[]
  readonly comment: string
}

const LINE =
  /^\s*(#+\s*)?(deb|deb-src)[ \t]+(?:\[([^\]\n]*)\][ \t]*)?(cdrom:\[[^\]\n]*\]\S*|[^\s#:]+:[^\s#]+)[ \t]+([^\s#]+)([^#\n]*)(?:#(.*))?\s*$/

/** Undefined for anything but a repository, commented out or not. */
export function parseSourceLine(line: string): SourceLine | undefined {
  const [, hash, type, options = '', uri = '', dist = '', comps = '', comment = ''] = LINE.exec(line) ?? []
  if (type === undefined) return undefined
  return {
    disabled: hash !== undefined,
    type,
    options: new Map(Array.from(options.matchAll(/([^\s=]+)=(\S*)/g), ([, key = '', value = '']) => [key, value])),
    uri,
    dist,
    comps: comps.match(/\S+/g) ?? [],
    comment: comment.trim(),
  }
}

export function formatSourceLine({ disabled, type, options, uri, dist, comps, comment }: SourceLine): string {
  const bracket = options.size > 0 && `[${Array.from(options, (option) => option.join('=')).join(' ')}]`
  return [disabled && '#', type, bracket, uri, dist, ...comps, comment && `#${comment}`].filter(Boolean).join(' ')
}

/** Whether two lines would fetch any of the same indexes. */
export function overlaps(a: SourceLine, b: SourceLine): boolean {
  const shareComponent = a.comps.length + b.comps.length === 0 || a.comps.some((comp) => b.comps.includes(comp))
  return a.type === b.type && isSameArchive(a, b) && shareComponent
}

export function isSameArchive(a: SourceLine, b: SourceLine): boolean {
  return bareUri(a) === bareUri(b) && a.dist === b.dist
}

export function sameArchitectures(a: SourceLine, b: SourceLine): boolean {
  return architecturesOf(a).sort().join() === architecturesOf(b).sort().join()
}

/** Order, spacing and a final slash make no difference. */
export function meansTheSame(a: SourceLine, b: SourceLine): boolean {
  const canonical = (line: SourceLine) => {
    const options = Array.from(line.options, ([key, value]) => [key, value.split(',').sort().join()] as const)
    return formatSourceLine({
      ...line,
      uri: bareUri(line),
      options: new Map(options.sort()),
      comps: line.comps.toSorted(),
    })
  }
  return canonical(a) === canonical(b)
}

export function architecturesOf({ options }: SourceLine): string[] {
  return options.get('arch')?.split(',') ?? []
}

function bareUri({ uri }: SourceLine): string {
  return uri.replace(/\/+$/, '')
}
