import { expectText } from '../../../data/python/expect.ts'
import { compileRegex, escapeRegex, type Regex, RegexFlag } from '../../../data/python/regex.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import { Tuple, type Value } from '../../../data/values/value.ts'
import { type Native, native } from '../../jinja/values/native.ts'

export function regexOf(pattern: Value, ignoreCase: Value | undefined, multiline: Value | undefined): Regex {
  const flags = (isTruthy(ignoreCase) ? RegexFlag.IGNORECASE : 0) | (isTruthy(multiline) ? RegexFlag.MULTILINE : 0)
  return compileRegex(expectText(pattern, 'the pattern'), flags)
}

export const MATCH_PARAMETERS = ['txt', 'rgx', 'ignorecase?', 'multiline?'] as const

function groupsFilter(anchoring: 'search' | 'match'): Native {
  return native(MATCH_PARAMETERS, (text, pattern, ignoreCase, multiline) => {
    const match = regexOf(pattern, ignoreCase, multiline)[anchoring](expectText(text, 'the text'))
    return match === undefined ? null : new Tuple(match.groups)
  })
}

export const REGEX_FILTERS = {
  regex_search: groupsFilter('search'),
  regex_match: groupsFilter('match'),
  regex_escape: native(['value'], (text) => escapeRegex(expectText(text))),
  regex_replace: native(
    ['txt', 'rgx', 'val', 'ignorecase?', 'multiline?'],
    (text, pattern, value, ignoreCase, multiline) =>
      regexOf(pattern, ignoreCase, multiline).sub(expectText(value, 'the replacement'), expectText(text, 'the text')),
  ),
}
