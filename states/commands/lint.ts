import { defineFunction } from '../../modules/api/function.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { optional } from '../../shared/data/params/params.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { describeProblem, type Problem, RETCODE } from '../compile/problems.ts'
import { FunctionCalls } from '../lint/function-calls.ts'
import type { Findings } from '../lint/lint.ts'
import { names, SESSION_PARAMS } from './params.ts'
import { openSynced } from './sync.ts'
import { orMessages } from './tree.ts'

const { saltenv, pillarenv, pillar } = SESSION_PARAMS

export const lint = defineFunction({
  name: 'state.lint',
  summary: 'Check a state tree without applying it.',
  params: {
    mods: optional(names, 'SLS names or globs, checked as one run. Left out, every SLS in the tree.'),
    saltenv,
    pillarenv,
    pillar,
  },
  examples: ['state.lint', 'state.lint nginx,users'],
  effect: 'writes',
  run: (args, context) =>
    orMessages(context, async () => {
      const calls = new FunctionCalls()
      const watched = context.derive({ files: calls.watching(context.files) })
      const { files, session } = await openSynced({ ...args, test: true }, watched)
      // A daemon's grains are from before any edit to the `grains` file.
      const faults = await context.agent.refreshGrains().then(
        (): string[] => [],
        (error: unknown) => [describeError(error)],
      )
      faults.push(...((await context.agent.loadFaults?.(['modules', 'states', 'utils'])) ?? []))
      const findings = await (await import('../lint/lint.ts')).lint(args.mods, files, session)
      const errors = [...faults, ...inReadingOrder(findings.errors)]
      const warnings = inReadingOrder([
        ...findings.warnings,
        ...(await calls.missing(context)).filter(notAmong(findings)),
      ])
      if (findings.files === 0) errors.push('There are no SLS files to check. Is `file_roots` right?')
      if (errors.length > 0) context.fail(RETCODE.compile)
      const checked = `Checked ${counted(findings.states, 'state')} in ${counted(findings.files, 'SLS file')}`
      const report = Dict.of({
        skipped_as_data: findings.skipped.length > 0 ? [...findings.skipped] : undefined,
        warnings: warnings.length > 0 ? warnings : undefined,
        errors: errors.length > 0 ? errors : undefined,
        summary: `${checked}: ${counted(errors.length, 'error')}, ${counted(warnings.length, 'warning')}.`,
      })
      // What matters most is printed last, next to the prompt.
      report.ordered = true
      return report
    }),
})

/** The call that stopped a render is reported already. */
function notAmong({ errors, warnings }: Findings): (problem: Problem) => boolean {
  const keyOf = ({ reason, location }: Problem): string => `${location?.file}:${location?.line}:${reason}`
  const known = new Set([...errors, ...warnings].map(keyOf))
  return (problem) => !known.has(keyOf(problem))
}

/** By file and line. A fault that recurs, such as the use of an unsupported state, is told once, with all its places. */
function inReadingOrder(problems: readonly Problem[]): string[] {
  const sorted = problems.toSorted(
    ({ location: a }, { location: b }) =>
      (a?.file ?? '').localeCompare(b?.file ?? '') || (a?.line ?? 0) - (b?.line ?? 0),
  )
  const byReason = new Map<string, { first: Problem; places: Set<string> }>()
  for (const problem of sorted) {
    const { reason, location } = problem
    const fault = remember(byReason, reason, () => ({ first: problem, places: new Set<string>() }))
    if (location !== undefined) fault.places.add(`  also at ${location.file}:${location.line}`)
  }
  return Array.from(byReason.values(), ({ first, places }) =>
    [describeProblem(first), ...[...places].slice(first.location === undefined ? 0 : 1)].join('\n'),
  )
}

function counted(count: number, noun: string): string {
  return `${count === 0 ? 'no' : count} ${noun}${count === 1 ? '' : 's'}`
}
