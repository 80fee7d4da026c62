import { type Args, defaulted, ifGiven, keywords, optional, required } from '../../../shared/data/params/params.ts'
import { either, flag, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { change, converged, type Plan, refused } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'

export { checkPillar } from './check-pillar.ts'

const PRETENDED = { testing: { old: 'Unchanged', new: 'Something pretended to change' } }

const name = required(text, 'Any name.')

const PARAMS = {
  name,
  comment: optional(text, 'The comment of the result.'),
  result: optional(flag, 'Whether the reaction to a `watch` succeeds.'),
  changes: ifGiven('The changes that the reaction to a `watch` reports.'),
}

const flagOrRandom = either(
  flag,
  refine(text, 'Random', (word) => (word.toLowerCase() === 'random' ? ('random' as const) : undefined)),
)

export const nop = defineState({
  name: 'test.nop',
  summary: 'Do nothing. It takes any argument, so it can hold data for `use` or stand as an anchor for requisites.',
  params: { name, kwargs: keywords('Ignored.') },
  plan: () => converged('Success!'),
  react: (_args, probe) => reaction({}, probe),
})

export const succeedWithoutChanges = defineState({
  name: 'test.succeed_without_changes',
  summary: 'Succeed, and report no changes.',
  params: PARAMS,
  plan: ({ comment = 'Success!' }) => converged(comment),
  react: reaction,
})

export const failWithoutChanges = defineState({
  name: 'test.fail_without_changes',
  summary: 'Fail, and report no changes.',
  params: PARAMS,
  plan: ({ comment = 'Failure!' }) => refused(comment),
  react: reaction,
})

export const succeedWithChanges = defineState({
  name: 'test.succeed_with_changes',
  summary: 'Succeed, and pretend to have changed something.',
  params: PARAMS,
  plan: ({ comment = 'Success!' }) =>
    pretend(true, comment, PRETENDED, "If we weren't testing, this would be successful with changes"),
  react: reaction,
})

export const failWithChanges = defineState({
  name: 'test.fail_with_changes',
  summary: 'Fail, and pretend to have changed something.',
  params: PARAMS,
  plan: ({ comment = 'Failure!' }) =>
    pretend(false, comment, PRETENDED, "If we weren't testing, this would be failed with changes"),
  react: reaction,
})

export const configurableTestState = defineState({
  name: 'test.configurable_test_state',
  summary: 'End as the arguments say.',
  params: {
    name,
    changes: defaulted(flagOrRandom, true, 'Whether to pretend to have changed something.'),
    result: defaulted(flagOrRandom, true, 'Whether to succeed.'),
    comment: optional(text, 'The comment of the result.'),
    warnings: defaulted(oneOrMore(text), [], 'Warnings to add to the result.'),
  },
  plan({ changes, result, comment = '', warnings }, probe) {
    for (const warning of warnings) probe.warn(warning)
    if (settle(changes)) return pretend(settle(result), comment, PRETENDED, comment || 'This is a test')
    return settle(result) ? converged(comment) : refused(comment)
  },
  react: ({ comment }, probe) => reaction({ comment }, probe),
})

export const showNotification = defineState({
  name: 'test.show_notification',
  summary: 'Show a text as the comment of a state that succeeds.',
  params: { name, text: required(text, 'What to show.') },
  plan: (args) =>
    args.text === '' ? refused("argument 'text' of test.show_notification is empty") : converged(args.text),
  react: (_args, probe) => reaction({}, probe),
})

function reaction(args: Partial<Args<typeof PARAMS>>, { triggeredBy = [] }: Probe): Plan {
  const { result = true, comment = 'Watch statement fired.' } = args
  const label = (low: Dict) => ['state', '__id__'].map((key) => str(low.get(key) ?? '')).join(': ')
  const changes = args.changes instanceof Dict ? args.changes : { 'Requisites with changes': triggeredBy.map(label) }
  return pretend(result, comment, changes, comment)
}

function pretend(succeeds: boolean, comment: string, changes: Plain, prediction: string): Plan {
  return change({ comment: prediction, changes, apply: async () => ({ comment, failed: !succeeds }) })
}

function settle(choice: boolean | 'random'): boolean {
  return choice === 'random' ? Math.random() < 0.5 : choice
}
