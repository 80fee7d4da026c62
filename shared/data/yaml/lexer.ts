import { Lexer } from 'yaml'

type Step = Generator<string, string | null>

/** The private members of the `yaml` package's lexer that are steered here. Its version is pinned for their sake. */
interface LexerInternals {
  readonly buffer: string
  pos: number
  readonly flowLevel: number
  /** The least indentation at which a line continues the current node. */
  indentNext: number
  flowKey: boolean
  blockScalarKeep: boolean
  lex(source: string): Generator<string, void>
  parseLineStart(): Step
  parseFlowCollection(): Step
  parseQuotedScalar(): Step
  parsePlainScalar(): Step
  parseBlockScalar(): Step
  pushUntil(isEnd: (char: string | undefined) => boolean): Generator<string, number>
}

const OpenLexer = Lexer as unknown as new () => LexerInternals

const endsAnchor = (char: string | undefined): boolean => char === undefined || !/[\w&*-]/.test(char)

/** The `yaml` package's lexer, made to draw the boundaries of tokens where libyaml, and so Salt, draws them. */
export class LibyamlLexer extends OpenLexer {
  /** The column of the block collection that the next scalar belongs to; the reader of the tokens keeps it current. */
  blockColumn = -1

  /** `takeLines` may read whole lines itself, from the offset that it is given, and says where it stopped. */
  constructor(private readonly takeLines: (offset: number) => number) {
    super()
  }

  override parseLineStart(): Step {
    this.pos = this.takeLines(this.pos)
    return super.parseLineStart()
  }

  /** Brackets may continue at any indentation, which is what the `yaml` filter's wrapped output relies on. */
  override parseFlowCollection(): Step {
    this.indentNext = 0
    // Inside brackets a colon that starts a token is always an indicator.
    this.flowKey = true
    return super.parseFlowCollection()
  }

  override parseQuotedScalar(): Step {
    this.indentNext = 0
    return super.parseQuotedScalar()
  }

  override parsePlainScalar(): Step {
    this.indentNext = this.flowLevel > 0 ? 0 : this.blockColumn + 1
    return super.parsePlainScalar()
  }

  override parseBlockScalar(): Step {
    this.indentNext = Math.max(this.blockColumn + 1, 1)
    // Final blank lines stay in the token, since those longer than the indentation are text.
    this.blockScalarKeep = true
    return super.parseBlockScalar()
  }

  /** The name of an anchor or alias ends at punctuation, so that `*name: value` is an entry. */
  override pushUntil(isEnd: (char: string | undefined) => boolean): Generator<string, number> {
    const first = this.buffer[this.pos]
    return super.pushUntil(first === '&' || first === '*' ? endsAnchor : isEnd)
  }
}
