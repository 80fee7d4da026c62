import { parseArguments } from '../../../shared/cli/arguments.ts'
import { defaulted, type Params, required } from '../../../shared/params/params.ts'
import { anything, dict, oneOrMore, refine, text } from '../../../shared/params/types.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { Dict } from '../../../shared/values/dict.ts'
import type { Value } from '../../../shared/values/value.ts'
import { refuseGrowth } from '../http/growth.ts'

const MAX_NAME_LENGTH = 255
const MAX_WORD_GROWTH = 4

/** A refusal puts it in the log. */
const functionName = refine(text, `a name of up to ${MAX_NAME_LENGTH} characters`, (name) =>
  name.length <= MAX_NAME_LENGTH ? name : undefined,
)

export const LOW_CALL_PARAMS = {
  fun: required(functionName, 'The function.'),
  arg: defaulted(oneOrMore(anything), [], 'Its arguments.'),
  kwarg: defaulted(dict, new Dict(), 'Its keyword arguments.'),
} satisfies Params

/**
 * Gathers a low's arguments. `name=value`, and a dict marked `__kwarg__`, are keywords. Any other text is read as on
 * the command line if `words` is `parsed`, which is how Salt treats a runner's but not a job's.
 */
export function callFrom(fun: string, arg: readonly Value[], kwarg: Dict, words: 'parsed' | 'literal'): Call {
  const positional: Value[] = []
  const named = new Dict()
  for (const each of arg) {
    if (each instanceof Dict && each.get('__kwarg__') === true) named.update(each)
    else if (typeof each !== 'string') positional.push(each)
    else {
      const word = parseArguments([each])
      refuseGrowth([...word.positional, word.named], MAX_WORD_GROWTH * (each.length + 1))
      named.update(word.named)
      positional.push(...word.positional.map((value) => (words === 'parsed' ? value : each)))
    }
  }
  named.update(kwarg).delete('__kwarg__')
  return { fun, positional, named }
}
