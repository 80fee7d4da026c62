import { andThen } from '../../../base/async/maybe-promise.ts'
import { textOf } from '../../../data/python/expect.ts'
import { isLongEnough } from '../../../secrets/forms.ts'
import type { Native } from '../../jinja/values/native.ts'
import type { RenderScope } from '../../scope.ts'

/** Longer text that holds a secret is a document, of which the rest is worth seeing. */
const MAX_LINE_LENGTH = 1024

/** Makes a secret of what a filter turns one into, such as its hash, or a copy with `$` doubled. */
export function followingSecrets(filter: Native, { secrets, noteSecret }: RenderScope): Native {
  if (secrets === undefined || secrets.isEmpty || noteSecret === undefined) return filter
  return (name, positional, named, context) =>
    andThen(filter(name, positional, named, context), (output) => {
      const given = textOf(positional[0] ?? null)
      const made = output instanceof Uint8Array ? output : textOf(output)
      if (given === undefined || made === undefined || made === given) return output
      if (typeof made === 'string' && !isLongEnough(made)) return output
      const found = secrets.foundIn(given)
      if (found.length === 0) return output
      const isWhole = found[0] === given.trim()
      const isLine = given.length <= MAX_LINE_LENGTH && !given.trim().includes('\n')
      // A part of a line, such as the host of an address, may have nothing of the secret in it.
      const isOtherPart = typeof made === 'string' && given.includes(made)
      if ((isWhole || (isLine && !isOtherPart)) && secrets.foundIn(made).length === 0) noteSecret(made)
      return output
    })
}
