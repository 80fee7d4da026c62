import { seconds } from '../../../modules/api/argument-types.ts'
import type { Context } from '../../../modules/api/context.ts'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { counted } from '../../../shared/base/text/words.ts'
import { type Args, defaulted, required } from '../../../shared/data/params/params.ts'
import { anything, dict, listOf, text } from '../../../shared/data/params/types.ts'
import { comparison } from '../../../shared/data/python/methods/operators.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { compileSubdictMatch } from '../../../shared/targeting/subdict.ts'
import { type Applied, change, refused } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

type Comparator = (result: Value, expected: Value) => MaybePromise<boolean>

const COMPARATORS = new Map<string, Comparator>([
  ['eq', (result, expected) => comparison('==', result, expected)],
  ['ne', (result, expected) => comparison('!=', result, expected)],
  ['lt', (result, expected) => comparison('<', result, expected)],
  ['le', (result, expected) => comparison('<=', result, expected)],
  ['gt', (result, expected) => comparison('>', result, expected)],
  ['ge', (result, expected) => comparison('>=', result, expected)],
  ['contains', (result, expected) => comparison('in', expected, result)],
  ['is_', (result, expected) => result === expected],
  ['is_not', (result, expected) => result !== expected],
  [
    'data.subdict_match',
    (result, expected) => result instanceof Dict && compileSubdictMatch(str(expected), ':', 'glob')(result),
  ],
])

const PARAMS = {
  name: required(text, 'The function to call.'),
  expected: required(anything, 'What its result is compared with.'),
  compare_operator: defaulted(
    text,
    'eq',
    `One of ${[...COMPARATORS.keys()].join(', ')}, or a function that takes the result and \`expected\`.`,
  ),
  timeout: defaulted(seconds, 60, 'Seconds after which no further call is made.'),
  period: defaulted(seconds, 1, 'Seconds between calls.'),
  init_wait: defaulted(seconds, 0, 'Seconds before the first call.'),
  args: defaulted(listOf(anything), [], "The function's positional arguments."),
  kwargs: defaulted(dict, new Dict(), "The function's keywords."),
}

export const untilNoEval = defineState({
  name: 'loop.until_no_eval',
  summary: 'Call a function again and again, until it gives the expected result.',
  examples: ['up: {loop.until_no_eval: [{name: service.status}, {args: [nginx]}, {expected: true}]}'],
  params: PARAMS,
  async plan(args, probe) {
    const { name, compare_operator: operator } = args
    await probe.signatureOf(name)
    if (!COMPARATORS.has(operator)) {
      if (!operator.includes('.')) return refused(`Invalid operator "${operator}" supplied.`)
      await probe.signatureOf(operator)
    }
    return change({
      comment: `Would have waited for "${name}" to produce "${str(args.expected)}".`,
      changes: {},
      apply: ({ context }) => poll(args, context),
    })
  },
})

async function poll(args: Args<typeof PARAMS>, context: Context): Promise<Applied> {
  const compare: Comparator =
    COMPARATORS.get(args.compare_operator) ??
    (async (result, expected) => isTruthy(await context.call(args.compare_operator, [result, expected])))
  await pause(args.init_wait * 1000)
  const deadline = performance.now() + args.timeout * 1000
  for (let count = 1; ; count++) {
    context.forgetFacts()
    const result = await context.call(args.name, deepCopy(args.args), deepCopy(args.kwargs))
    const attempts = counted(count, 'attempt')
    if (await compare(result, args.expected)) return { comment: `Call provided the expected results in ${attempts}` }
    if (performance.now() + args.period * 1000 > deadline)
      return { failed: true, comment: `Call did not produce the expected result after ${attempts}` }
    await pause(args.period * 1000)
  }
}
