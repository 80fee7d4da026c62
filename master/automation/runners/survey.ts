import { appendTo } from '../../../shared/base/collections/append-to.ts'
import { joinLines } from '../../../shared/base/text/lines.ts'
import { printable } from '../../../shared/base/text/terminal.ts'
import { type Args, defaulted, keywords, required, rest } from '../../../shared/data/params/params.ts'
import { oneOf, text } from '../../../shared/data/params/types.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Outcome } from '../../core/store.ts'
import { exitStatusOf } from '../../display/outcomes.ts'
import { runOnFleet, TARGET_PARAMS } from '../fleet-job.ts'
import { resultsFor } from '../results.ts'
import { defineRunner, type RunnerContext } from '../runner.ts'

const PARAMS = {
  tgt: TARGET_PARAMS.tgt,
  fun: required(text, 'The function.'),
  args: rest('Its arguments.'),
  tgt_type: { ...TARGET_PARAMS.tgt_type, fallback: 'compound' },
  survey_sort: defaulted(oneOf('down', 'up'), 'down', 'Whether the largest group comes first, or last.'),
  kwargs: keywords('Its keywords.'),
}

type Pool = { readonly pool: string[]; readonly result: string }

async function survey(args: Args<typeof PARAMS>, context: RunnerContext): Promise<Pool[]> {
  const { fun, tgt, tgt_type } = args
  const dispatch = { tgt, tgt_type, timeout: undefined, batch: undefined, subset: undefined }
  const outcomes: Outcome[] = []
  for await (const outcome of runOnFleet({ fun, positional: args.args, named: args.kwargs }, dispatch, context))
    outcomes.push(outcome)
  // A command that fails on some minions is one of the things that a survey is for.
  context.fail(exitStatusOf(outcomes.map(({ status }) => (status === 'failed' ? 'succeeded' : status))))
  outcomes.sort((a, b) => (a.minion < b.minion ? -1 : 1))
  const byResult = new Map<string, string[]>()
  for (const [minion, result] of resultsFor(fun, outcomes, context)) appendTo(byResult, str(result), str(minion))
  const direction = args.survey_sort === 'up' ? 1 : -1
  return Array.from(byResult, ([result, pool]) => ({ pool, result })).sort(
    (a, b) => direction * (a.pool.length - b.pool.length),
  )
}

export const hash = defineRunner({
  name: 'survey.hash',
  summary: 'Run a function on minions, and group those that give the same result.',
  params: PARAMS,
  run: survey,
})

export const diff = defineRunner({
  name: 'survey.diff',
  summary: "As `survey.hash`, and print how each group's result differs from the first group's.",
  params: PARAMS,
  async run(args, context) {
    const { unifiedDiff } = await import('../../../modules/files/text/diff.ts')
    const pools = await survey(args, context)
    const [first] = pools
    const sections = pools.flatMap(({ pool, result }) => [
      `Minions (${pool.length}): ${pool.join(', ')}`,
      first === undefined || first.pool === pool
        ? `${result}\n`
        : unifiedDiff(`${first.result}\n`, `${result}\n`, [first.pool[0] ?? '', pool[0] ?? '']),
    ])
    context.preferText(printable(joinLines(sections)))
    return pools
  },
})
