// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are what is looked for
/** A control sequence such as a colour, a title or link for the terminal, or a short escape. */
const ESCAPE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g
const UNFINISHED = /\x1b(?:\[[0-?]{0,64}[ -/]?|\][^\x07\x1b\n]{0,2048}\x1b?|[ -/]?)$/

/** Text less what a command wrote for a terminal to act on. */
export function withoutEscapes(text: string): string {
  return text.replace(ESCAPE, '')
}

/** The same for a piece of a stream, which may end within an escape. `held` goes before the next piece. */
export function readPiece(piece: string): { text: string; held: string } {
  const held = UNFINISHED.exec(piece)?.[0] ?? ''
  return { text: withoutEscapes(piece.slice(0, piece.length - held.length)), held }
}
