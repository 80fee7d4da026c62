import { defaulted, type Params, required } from '../../../shared/data/params/params.ts'
import { anything, dict, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'

const MAX_NAME_LENGTH = 255

/** A refusal puts it in the log. */
const functionName = refine(text, `a name of up to ${MAX_NAME_LENGTH} characters`, (name) =>
  name.length <= MAX_NAME_LENGTH ? name : undefined,
)

export const LOW_CALL_PARAMS = {
  fun: required(functionName, 'The function.'),
  arg: defaulted(oneOrMore(anything), [], 'Its arguments.'),
  kwarg: defaulted(dict, new Dict(), 'Its keyword arguments.'),
} satisfies Params
