import { parseArguments } from '../../../shared/cli/arguments.ts'
import { defaulted, type Params, required } from '../../../shared/params/params.ts'
import { anything, dict, oneOrMore, text } from '../../../shared/params/types.ts'
import type { Call } from '../../../shared/protocol/job.ts'
import { Dict } from '../../../shared/values/dict.ts'
import type { Value } from '../../../shared/values/value.ts'

export const LOW_CALL_PARAMS = {
  fun: required(text, 'The function.'),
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
      named.update(word.named)
      positional.push(...word.positional.map((value) => (words === 'parsed' ? value : each)))
    }
  }
  named.update(kwarg).delete('__kwarg__')
  return { fun, positional, named }
}
