import { BrineError, type ErrorCode } from './brine-error.ts'

export interface SourceLocation {
  readonly file: string
  /** Counted from 1, as is `column`. */
  readonly line: number
  readonly column?: number
  /** That line as its author wrote it. Never rendered output, which may hold pillar values. */
  readonly excerpt?: string
  /** What a template made of it, where that could not be parsed. */
  readonly rendered?: RenderedLines
}

/** Consecutive lines of a template's output, with their secrets masked. */
export interface RenderedLines {
  readonly lines: readonly string[]
  /** The numbers, in the output, of the first of them and of the one at fault. */
  readonly first: number
  readonly atFault: number
}

/** An error in a template or document, with the imports and calls that led there, innermost first. */
export class SourceError extends BrineError {
  override name = 'SourceError'

  constructor(
    code: ErrorCode,
    readonly reason: string,
    readonly location: SourceLocation,
    readonly chain: readonly SourceLocation[] = [],
  ) {
    super(code, describeAt(reason, location, chain))
  }

  /** The same error, as seen from the line that imported or called the code at fault. */
  reachedFrom(caller: SourceLocation): SourceError {
    return new SourceError(this.code, this.reason, this.location, [...this.chain, caller])
  }
}

const MAX_CHAIN_SHOWN = 12

export function describeAt(reason: string, location: SourceLocation, chain: readonly SourceLocation[] = []): string {
  const lines = [`${location.file}:${location.line}: ${reason}`]
  if (location.excerpt !== undefined) {
    const gutter = `  ${location.line} | `
    lines.push(gutter + location.excerpt)
    if (location.column !== undefined) lines.push(`${' '.repeat(gutter.length + location.column - 1)}^`)
  }
  for (const { file, line } of chain.slice(0, MAX_CHAIN_SHOWN)) lines.push(`  from ${file}:${line}`)
  if (chain.length > MAX_CHAIN_SHOWN) lines.push(`  and ${chain.length - MAX_CHAIN_SHOWN} more`)
  if (location.rendered !== undefined) lines.push('  rendered as:', ...numbered(location.rendered))
  return lines.join('\n')
}

function numbered({ lines, first, atFault }: RenderedLines): string[] {
  const width = String(first + lines.length - 1).length
  return lines.map((line, index) => {
    const number = first + index
    return `  ${number === atFault ? '>' : ' '} ${String(number).padStart(width)} | ${line}`.trimEnd()
  })
}
