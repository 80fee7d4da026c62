import { Exit } from '../../../shared/cli/exit.ts'
import { positive } from '../../../shared/config/common-options.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, nonEmptyText, oneOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { TARGET_TYPES } from '../../../shared/targeting/target-types.ts'
import { targetOf } from '../fleet-job.ts'
import { defineRunner } from '../runner.ts'

export const plan = defineRunner({
  name: 'state.plan',
  summary:
    'Show what would change on each minion between two revisions of the trees. It compiles from stored grains, and runs nothing of either.',
  params: {
    from: required(nonEmptyText, 'A branch, tag or commit, or the path of a folder.'),
    to: required(nonEmptyText, 'The same, for the revision under review.'),
    tgt: defaulted(oneOrMore(text), ['*'], 'The minions.'),
    tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'The kind of target.'),
    saltenv: optional(text, 'Plan as if these minions were configured with this `saltenv`.'),
    pillarenv: optional(text, 'Likewise.'),
    live: defaulted(
      flag,
      false,
      'Have minions that would be `unknown` compile both revisions themselves, which runs their templates there.',
    ),
    format: defaulted(oneOf('text', 'markdown'), 'text', 'With `markdown`, print that, and add it to the result.'),
    timeout: defaulted(positive, 600, 'Seconds for the whole plan.'),
    render_timeout: defaulted(positive, 30, 'Seconds for one template.'),
  },
  async run(args, context) {
    const [{ makePlan }, { planAsMarkdown, planAsText }] = await Promise.all([
      import('../plan/plan.ts'),
      import('../../display/plan.ts'),
    ])
    const request = { ...args, ...targetOf(args), renderTimeout: args.render_timeout }
    const { result, minions, breaks } = await makePlan(request, context)
    if (minions === 0) context.fail(Exit.noMatch)
    if (breaks) context.fail()
    const shown = args.format === 'markdown' ? planAsMarkdown(result) : planAsText(result)
    context.preferText(shown)
    return args.format === 'markdown' ? result.set('markdown', shown) : result
  },
})
