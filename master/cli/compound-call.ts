import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { counted } from '../../shared/base/text/words.ts'
import { parseArguments } from '../../shared/cli/arguments.ts'
import { compoundOf } from '../../shared/protocol/compound.ts'
import type { Call } from '../../shared/protocol/job.ts'

/** Reads `test.echo,cmd.run hello , uptime`. */
export function parseCompoundCall(
  fun: string,
  words: readonly string[],
  separator: string,
  unparsed: readonly string[],
): Call {
  const names = fun.split(',')
  const lists = splitWords(words, separator, names.length)
  if (lists.length !== names.length)
    throw new BrineError(
      'invalid',
      `${names.length} functions were given ${counted(lists.length, 'list')} of arguments. Put '${separator}' between the lists, even empty ones`,
    )
  return compoundOf(names.map((name, index) => ({ fun: name, ...parseArguments(lists[index] ?? [], unparsed) })))
}

/** Separators that stand alone count if there are just enough of them. Otherwise those within words count too. */
function splitWords(words: readonly string[], separator: string, count: number): string[][] {
  if (words.length === 0) return Array.from({ length: count }, () => [])
  const standAlone = words.filter((word) => word === separator).length === count - 1
  const lists: string[][] = [[]]
  for (const word of words) {
    const isWhole = standAlone ? word !== separator : !word.includes(separator)
    for (const [index, piece] of (isWhole ? [word] : word.split(separator)).entries()) {
      if (index > 0) lists.push([])
      if (isWhole || piece !== '') lists.at(-1)?.push(piece)
    }
  }
  return lists
}
