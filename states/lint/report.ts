import type { Context } from '../../modules/api/context.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { describeProblem, type Problem, RETCODE, RunRefused } from '../compile/problems.ts'
import type { SlsFiles } from '../compile/sls-files.ts'
import type { Session } from '../run/session.ts'
import { checkBackground } from './check-background.ts'
import { checkMention, watchReads } from './check-mentions.ts'
import type { Finding } from './finding.ts'
import { type Findings, lint } from './lint.ts'
import { mentionsIn } from './mentions.ts'

/** Syncs and opens the tree, with `ownPillar` in place of the minion's if that is given. */
type Open = (context: Context, ownPillar?: Dict) => Promise<{ files: SlsFiles; session: Session }>

const CUSTOM_PYTHON = /^_(modules|states|utils)\/.*\.py$/
const WITHOUT_PILLAR = 'Checked with an empty pillar, so what does not render is only a warning.'

/** The answer of `state.lint`. */
export async function lintReport(mods: readonly string[] | undefined, open: Open, context: Context): Promise<Dict> {
  const texts = new Map<string, { path: string; contents: Uint8Array }>()
  const files = watchReads(context.files, (path, saltenv, contents) =>
    texts.set(`${saltenv}:${path}`, { path, contents }),
  )
  const watched = context.derive({ files })
  const pillarFaults: string[] = []
  const tree = await open(watched).catch((error: unknown) => {
    if (!(error instanceof RunRefused) || error.retcode !== RETCODE.pillar) throw error
    pillarFaults.push([...error.messages, WITHOUT_PILLAR].join('\n'))
    return open(watched, new Dict())
  })
  const faults = [...pillarFaults, ...(await codeFaults(context))]
  const findings = await lint(mods, tree.files, tree.session)
  const { skipped } = findings
  const isCertain = ({ lacks }: Finding) => pillarFaults.length === 0 || lacks !== undefined
  const background = mods === undefined ? await checkBackground(tree.session.context) : []

  if (mods === undefined) await readCustomPython(tree.session.context)
  const unseen: Finding[] = []
  const setAside = new Set([...skipped.data, ...skipped.master])
  for (const { path, contents } of texts.values()) {
    for (const mention of setAside.has(path) ? [] : mentionsIn(path, new TextDecoder().decode(contents)))
      unseen.push(...(await checkMention(mention, path, context)))
  }

  const errors = [...faults, ...inReadingOrder([...background, ...findings.errors.filter(isCertain)])]
  const doubtful = findings.errors.filter((finding) => !isCertain(finding))
  const warnings = inReadingOrder([...findings.warnings, ...doubtful, ...unseen.filter(notAmong(findings))])
  if (findings.files === 0) errors.push('There are no SLS files to check. Is `file_roots` right?')
  if (errors.length > 0) context.fail(pillarFaults.length > 0 ? RETCODE.pillar : RETCODE.compile)
  const checked = `Checked ${counted(findings.states, 'state')} in ${counted(findings.files, 'SLS file')}`
  const ifAny = (list: string[]) => (list.length > 0 ? list : undefined)
  const report = Dict.of({
    skipped_as_data: ifAny(skipped.data),
    skipped_as_run_by_the_master: ifAny(skipped.master),
    warnings: ifAny(warnings),
    errors: ifAny(errors),
    summary: `${checked}: ${counted(errors.length, 'error')}, ${counted(warnings.length, 'warning')}.`,
  })
  // What matters most is printed last, next to the prompt.
  report.ordered = true
  return report
}

async function codeFaults({ agent }: Context): Promise<string[]> {
  // A daemon's grains are from before any edit to the `grains` file.
  const faults = await agent.refreshGrains().then(
    (): string[] => [],
    (error: unknown) => [describeError(error)],
  )
  return [...faults, ...((await agent.loadFaults?.(['modules', 'states', 'utils'])) ?? [])]
}

/** So that the calls in them are checked with those of every other file that was read. */
async function readCustomPython({ files, saltenv }: Context): Promise<void> {
  for (const path of (await files.list(saltenv)).files) if (CUSTOM_PYTHON.test(path)) await files.read(path, saltenv)
}

/** What rendering came upon is reported already, perhaps at another line of the same state. */
function notAmong({ errors, warnings }: Findings): (finding: Finding) => boolean {
  const keyOf = ({ reason, location }: Problem): string => `${location?.file}:${reason}`
  const known = new Set([...errors, ...warnings].map(keyOf))
  return (finding) => !known.has(keyOf(finding))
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
