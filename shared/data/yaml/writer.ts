import { escapeText } from './quoting.ts'

/** Lays out indicators and scalars in lines, breaking them where libyaml does. */
export class Writer {
  text = ''
  /** The column at which lines of the current node start; -1 outside any. */
  margin = -1
  /** Whether the line so far holds only indentation, counting `-`, `?` and the `:` that answers a `?`. */
  onlyIndented = true
  #column = 0
  #afterSpace = true

  constructor(private readonly width: number) {}

  /** Writes something that stands apart from what came before. */
  word(text: string): void {
    this.attach(this.#afterSpace ? text : ` ${text}`)
  }

  attach(text: string): void {
    this.text += text
    this.#column += text.length
    this.#afterSpace = false
    this.onlyIndented = false
  }

  openBracket(bracket: string): void {
    this.word(bracket)
    this.#afterSpace = true
  }

  /** Starts an entry of a block collection, after which a nested one may begin on the same line. */
  bullet(indicator: string): void {
    this.newLine()
    this.word(indicator)
    this.onlyIndented = true
  }

  /** Moves to the margin, on a new line unless this one has not got that far. */
  newLine(): void {
    const margin = Math.max(this.margin, 0)
    if (!this.onlyIndented || this.#column > margin || (this.#column === margin && !this.#afterSpace)) this.#break('\n')
    this.text += ' '.repeat(margin - this.#column)
    this.#column = margin
    this.#afterSpace = true
  }

  wrapIfFull(): void {
    if (this.#column > this.width) this.newLine()
  }

  plain(text: string, wrap: boolean): void {
    this.word('')
    this.#wrapped(text, wrap ? /(?<! ) (?! )/ : undefined)
  }

  singleQuoted(text: string, wrap: boolean): void {
    this.word("'")
    const parts = text.replaceAll("'", "''").split(/([\n\u2028\u2029]+)/)
    for (const [index, part] of parts.entries()) {
      if (index % 2 === 0) {
        this.#wrapped(part, wrap ? /(?<=[^ ]) (?=[^ ])/ : undefined)
      } else {
        // A lone line feed would be read back as a space.
        this.#break(part.startsWith('\n') ? `\n${part}` : part)
        this.#afterSpace = true
        this.newLine()
      }
    }
    this.attach("'")
  }

  doubleQuoted(text: string, wrap: boolean, allowUnicode: boolean): void {
    this.word('"')
    this.#wrapped(escapeText(text, allowUnicode), wrap ? /(?<=[^ ]) (?!$)/ : undefined)
    this.attach('"')
  }

  /** `text` is whole lines, none of them blank or indented. */
  literalBlock(text: string): void {
    this.word('|')
    for (const line of text.trimEnd().split('\n')) {
      this.newLine()
      this.attach(line)
    }
    this.#break('\n')
    this.#afterSpace = true
  }

  /** A line is broken at the first of `spaces` that lies past the width. */
  #wrapped(text: string, spaces: RegExp | undefined): void {
    const fits = spaces === undefined || this.#column + text.length <= this.width
    for (const [index, piece] of (fits ? [text] : text.split(spaces)).entries()) {
      if (index > 0 && this.#column > this.width) {
        this.newLine()
        if (piece.startsWith(' ')) this.attach('\\')
      } else if (index > 0) {
        this.attach(' ')
      }
      this.attach(piece)
    }
  }

  #break(text: string): void {
    this.text += text
    this.#column = 0
    this.onlyIndented = true
  }
}
