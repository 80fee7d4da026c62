import type { RenderScope } from '../../scope.ts'

/** Longer text that holds a secret is a document, of which the rest is worth seeing. */
const MAX_LINE_LENGTH = 1024

/** Makes a secret of what a filter has turned one into, such as its hash, or a copy with `$` doubled. */
export function followSecret({ secrets, noteSecret }: RenderScope, given: string, made: string | Uint8Array): void {
  if (secrets === undefined || noteSecret === undefined) return
  const found = secrets.foundIn(given)
  if (found.length === 0) return
  const isWhole = found[0] === given.trim()
  const isLine = given.length <= MAX_LINE_LENGTH && !given.trim().includes('\n')
  // A part of a line, such as the host of an address, may have nothing of the secret in it.
  const isOtherPart = typeof made === 'string' && given.includes(made)
  if ((isWhole || (isLine && !isOtherPart)) && secrets.foundIn(made).length === 0) noteSecret(made)
}
