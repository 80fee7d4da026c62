import { seconds } from '../../../modules/api/argument-types.ts'
import type { Context } from '../../../modules/api/context.ts'
import {
  keepTrying,
  REQUEST_PARAMS,
  send,
  UNSUPPORTED_REQUEST_ARGUMENTS,
  WAIT_PARAMS,
} from '../../../modules/core/http/request.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { oneOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { compileRegex } from '../../../shared/data/python/regex.ts'
import { safeUrl } from '../../../shared/system/http/client.ts'
import { type Applied, change, type Plan, refused } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

const CHECK_PARAMS = {
  name: required(text, 'An `http://` or `https://` URL.'),
  match: optional(text, 'What the body must hold.'),
  match_type: defaulted(oneOf('string', 'pcre'), 'string', 'Whether `match` is text or a regular expression.'),
  status: optional(oneOrMore(text), 'The status that the response must have, or those that it may have.'),
  status_type: defaulted(oneOf('string', 'pcre', 'list'), 'string', 'With `pcre`, `status` is a regular expression.'),
  ...REQUEST_PARAMS,
  ...WAIT_PARAMS,
}

type CheckArgs = Args<typeof CHECK_PARAMS>

async function check(context: Context, args: CheckArgs): Promise<Applied> {
  const response = await send(context, args.name, args)
  if ('error' in response) return { comment: response.error, changes: {}, failed: true }
  const findings: [subject: string, found: boolean][] = []
  if (args.match !== undefined) {
    const body = response.body.toString()
    if (args.match_type === 'pcre')
      findings.push([`Match pattern "${args.match}"`, compileRegex(args.match).test(body)])
    else findings.push([`Match text "${args.match}"`, body.includes(args.match)])
  }
  if (args.status !== undefined) {
    const [actual, isPattern] = [String(response.status), args.status_type === 'pcre']
    const found = args.status.find((wanted) => (isPattern ? compileRegex(wanted).test(actual) : wanted === actual))
    const shown = found ?? args.status.join(' or ')
    findings.push([isPattern ? `Status pattern "${shown}"` : `Status ${shown}`, found !== undefined])
  }
  const comment = findings.map(([subject, found]) => `${subject} was ${found ? '' : 'not '}found.`).join(' ')
  return { comment, changes: {}, failed: findings.some(([, found]) => !found) }
}

/** Even a GET can act, so a dry run sends nothing. The real run reports no changes. */
function planCheck(args: CheckArgs): Plan {
  if (args.match === undefined && args.status === undefined)
    return refused('Either match text (match) or a status code (status) is required.')
  return change({
    comment: `${safeUrl(args.name)} would be queried`,
    changes: {},
    apply({ context }) {
      const attempt = (secondsLeft: number) => check(context, { ...args, timeout: Math.min(args.timeout, secondsLeft) })
      return args.wait_for === 0 ? check(context, args) : keepTrying(args, attempt, ({ failed }) => !failed)
    },
  })
}

export const query = defineState({
  name: 'http.query',
  summary: 'Makes an HTTP request, and fails unless the response is as expected.',
  params: { ...CHECK_PARAMS, wait_for: defaulted(seconds, 0, WAIT_PARAMS.wait_for.doc) },
  unsupported: UNSUPPORTED_REQUEST_ARGUMENTS,
  plan: planCheck,
})

export const waitForSuccessfulQuery = defineState({
  name: 'http.wait_for_successful_query',
  summary: 'Repeats an HTTP request until the response is as expected.',
  examples: ['http://localhost:8080/health:\n  http.wait_for_successful_query:\n    - status: 200\n    - wait_for: 60'],
  params: CHECK_PARAMS,
  unsupported: UNSUPPORTED_REQUEST_ARGUMENTS,
  plan: planCheck,
})
