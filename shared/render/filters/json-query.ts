import { type JSONValue, search } from '@jmespath-community/jmespath'
import { BrineError } from '../../errors/brine-error.ts'
import { native } from '../../jinja/native.ts'
import { dumpJson } from '../../json/dump.ts'
import { loadJson } from '../../json/load.ts'
import { expectText } from '../../python/expect.ts'
import { checkPrintedSize } from '../../python/size-limits.ts'

/** The result goes through JSON text too, so that nothing but data can come back from the library. */
function query(json: string, expression: string): string {
  try {
    return JSON.stringify(search(JSON.parse(json) as JSONValue, expression)) ?? 'null'
  } catch {
    // The library's messages may quote the data.
    throw new BrineError('invalid', 'json_query: the expression is not valid JMESPath, or does not fit the data')
  }
}

export const QUERY_FILTERS = {
  json_query: native(['data', 'expr'], (data, expression) => {
    checkPrintedSize(data)
    return loadJson(query(dumpJson(data), expectText(expression, 'the expression')))
  }),
}
