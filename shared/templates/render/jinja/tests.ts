import { expectText } from '../../../data/python/expect.ts'
import { type Native, native } from '../../jinja/values/native.ts'
import { MATCH_PARAMETERS, regexOf } from '../filters/regex.ts'

const match = native(MATCH_PARAMETERS, (text, pattern, ignoreCase, multiline) => {
  return regexOf(pattern, ignoreCase, multiline).match(expectText(text, 'the text')) !== undefined
})

/** The tests that Salt adds to Jinja's. */
export const SALT_TESTS = new Map<string, Native>([
  ['list', native(['value'], (value) => Array.isArray(value))],
  ['match', match],
])
