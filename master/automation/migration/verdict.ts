import { Exit } from '../../../shared/cli/exit.ts'
import type { SharedGap } from './gaps.ts'
import type { Installation } from './installation.ts'
import type { SaltSupply, Supplied } from './salt-supply.ts'

/** Worst first. */
export const SEVERITIES = [
  'stops_master',
  'stops_minions',
  'needs_salt_python',
  'unverified',
  'unreached',
  'note',
] as const
export type Severity = (typeof SEVERITIES)[number]

export type Readiness = 'ready' | 'needs_salt_python' | 'unverified' | 'blocked'

export interface JudgedGap extends Pick<SharedGap, 'side' | 'problem' | 'place' | 'lacks'> {
  readonly severity: Severity
  readonly minions: readonly string[]
  readonly advice: string
  /** Set where it `lacks` something. */
  readonly supplied?: Supplied
}

export interface Verdict {
  readonly gaps: readonly JudgedGap[]
  /** Missing for a masterless minion. */
  readonly master?: Readiness
  readonly minions: Readonly<Record<Readiness, readonly string[]>>
  /** Every minion that needs Salt's Python, whatever else is found about it. */
  readonly keepSaltOn: readonly string[]
  /** The interpreter that was asked for what is not built in. */
  readonly saltPython?: string
  readonly status: number
}

export async function judge(
  found: readonly SharedGap[],
  installation: Installation,
  supply: SaltSupply,
): Promise<Verdict> {
  const gaps: JudgedGap[] = []
  const unknown = unknownMinions(installation)
  for (const gap of [...found, ...unknown]) gaps.push(judgeGap(gap, gap.lacks && (await supply.has(gap.lacks))))
  gaps.sort(
    (a, b) =>
      SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
      b.minions.length - a.minions.length ||
      (a.place?.file ?? '').localeCompare(b.place?.file ?? '') ||
      (a.place?.line ?? 0) - (b.place?.line ?? 0),
  )

  const ids = [...installation.minions.map(({ id }) => id), ...installation.unknown].sort()
  const severities = new Map(ids.map((id) => [id, new Set<Severity>()]))
  for (const gap of gaps.filter(({ side }) => side === 'minions'))
    for (const id of gap.minions) severities.get(id)?.add(gap.severity)
  const having = (readiness: Readiness) => ids.filter((id) => readinessOf(severities.get(id)) === readiness)
  const minions = {
    ready: having('ready'),
    needs_salt_python: having('needs_salt_python'),
    unverified: having('unverified'),
    blocked: having('blocked'),
  }
  const onMaster = gaps.filter(({ side }) => side === 'master').map(({ severity }) => severity)
  // It is the master that would render their pillar.
  if (unknown.length > 0) onMaster.push('unverified')
  const master = installation.master && readinessOf(new Set(onMaster))

  const isOpen = gaps.some(
    ({ severity, supplied }) =>
      severity === 'unverified' || (severity === 'needs_salt_python' && supplied === 'not asked'),
  )
  const isStopped = master === 'blocked' || minions.blocked.length > 0
  return {
    gaps,
    master,
    minions,
    keepSaltOn: ids.filter((id) => severities.get(id)?.has('needs_salt_python')),
    saltPython: supply.python,
    status: isStopped ? Exit.failed : isOpen ? Exit.incomplete : Exit.success,
  }
}

function readinessOf(severities: ReadonlySet<Severity> = new Set()): Readiness {
  if (severities.has('stops_master') || severities.has('stops_minions')) return 'blocked'
  if (severities.has('unverified')) return 'unverified'
  return severities.has('needs_salt_python') ? 'needs_salt_python' : 'ready'
}

/** Without a minion's grains, neither its states nor its pillar can be checked. */
function unknownMinions({ minions, unknown, cache }: Installation): SharedGap[] {
  if (unknown.length === 0 && minions.length > 0) return []
  const problem = `Salt's cache has no grains of ${unknown.length > 0 ? 'these minions' : 'any minion'}`
  const advice = "With minion_data_cache on and cache: localfs, run salt '*' saltutil.refresh_pillar, and check again."
  const gap = { weight: 'doubt', problem, advice, place: { file: cache }, minions: new Set(unknown) } as const
  return [{ ...gap, side: 'minions' }]
}

function judgeGap(gap: SharedGap, supplied: Supplied | undefined): JudgedGap {
  const { side, weight, problem, place, lacks } = gap
  const isSupplied = supplied === 'yes' || supplied === 'not asked'
  const stops = side === 'master' ? 'stops_master' : 'stops_minions'
  const severity = (
    {
      fault: isSupplied ? 'needs_salt_python' : stops,
      doubt: 'unverified',
      unreached: 'unreached',
      note: 'note',
    } as const
  )[weight]
  const advice = (supplied && adviceOnLack(supplied, side)) ?? gap.advice ?? usualAdvice(gap)
  return { side, severity, problem, place, lacks, supplied, advice, minions: [...gap.minions].sort() }
}

function adviceOnLack(supplied: Supplied, side: SharedGap['side']): string {
  const where = side === 'master' ? 'on the master' : 'on the minions that use it'
  if (supplied === 'yes') return `Keep Salt installed ${where}: its Python supplies this.`
  if (supplied === 'not asked')
    return `Keep Salt installed ${where}. To confirm that it has this, give salt_python=PATH.`
  if (supplied === 'turned off')
    return "salt_python is False. Set it, so that Salt's Python can supply this, or do without."
  return "Salt's Python cannot supply this either. Mend the name, install its saltext package, or do without."
}

function usualAdvice({ side, weight }: SharedGap): string {
  if (weight === 'doubt')
    return side === 'master'
      ? 'After the swap, try pillar.items on one of these minions.'
      : 'On one of these minions, run brine-call state.lint, or swap it first as a canary.'
  if (weight === 'note') return 'Nothing, unless it does something in Salt that you depend on.'
  if (weight === 'unreached') return 'Change it if you still use it.'
  return side === 'master' ? 'Change it before you swap the master.' : 'Change it, or leave these as Salt minions.'
}
