import { appendTo } from '../../../shared/base/collections/append-to.ts'
import { printable } from '../../../shared/base/text/terminal.ts'
import { counted, someOf } from '../../../shared/base/text/words.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { type JudgedGap, type Readiness, SEVERITIES, type Severity, type Verdict } from './verdict.ts'

const HEADINGS: Readonly<Record<Severity, string>> = {
  stops_master: 'Stops the swap of the master',
  stops_minions: 'Stops the swap of some minions',
  needs_salt_python: "Needs Salt's Python",
  unverified: 'Could not be checked',
  unreached: 'Not reached by any known highstate',
  note: 'Notes',
}

const MASTER_ANSWERS: Readonly<Record<Readiness, string>> = {
  ready: 'The master can be swapped.',
  needs_salt_python: "The master can be swapped, and needs Salt's Python.",
  unverified: 'Nothing was found against swapping the master, but not all could be checked.',
  blocked: 'The master cannot be swapped yet.',
}

const MINION_ANSWERS: readonly (readonly [Readiness, string])[] = [
  ['ready', 'can be swapped'],
  ['needs_salt_python', "can be swapped, with Salt's Python"],
  ['unverified', 'could not be fully checked'],
  ['blocked', 'cannot be swapped yet'],
]

export function dataOf({ gaps, master, minions, keepSaltOn, saltPython }: Verdict): Plain {
  return {
    gaps: gaps.map(({ severity, side, problem, place, lacks, minions: ids, advice }) => ({
      severity,
      side,
      file: place?.file ?? null,
      line: place?.line ?? null,
      problem,
      lacks: lacks === undefined ? null : { ...lacks },
      minions: [...ids],
      advice,
    })),
    salt_python: saltPython ?? null,
    keep_salt_on: [...keepSaltOn],
    master: master ?? null,
    minions: Object.fromEntries(MINION_ANSWERS.map(([readiness]) => [readiness, [...minions[readiness]]])),
  }
}

/** For a person: the gaps, with all the places of one problem together, and then the answer. */
export function textOf({ gaps, master, minions, keepSaltOn }: Verdict): string {
  const sections = SEVERITIES.flatMap((severity) => {
    const byProblem = new Map<string, JudgedGap[]>()
    for (const gap of gaps) if (gap.severity === severity) appendTo(byProblem, `${gap.problem}\n${gap.advice}`, gap)
    return byProblem.size === 0 ? [] : [HEADINGS[severity], ...Array.from(byProblem.values(), describeAlike)]
  })
  const answers = MINION_ANSWERS.filter(([readiness]) => minions[readiness].length > 0).map(
    ([readiness, words]) => `${counted(minions[readiness].length, 'minion')} ${words}: ${someOf(minions[readiness])}`,
  )
  const others = keepSaltOn.filter((id) => !minions.needs_salt_python.includes(id))
  if (others.length > 0) answers.push(`Of the others, these will need Salt's Python too: ${someOf(others)}`)
  const unreached = gaps.filter(({ severity }) => severity === 'unreached').length
  if (unreached > 0 && answers.length > 0)
    answers.unshift(`Going by their highstates, which leave out ${counted(unreached, 'gap')} above:`)
  const answer = [
    ...(master ? [MASTER_ANSWERS[master]] : []),
    ...(answers.length > 0 ? answers : ['No minion is known.']),
  ]
  return printable(`${[...sections, answer.join('\n')].join('\n\n')}\n`)
}

function describeAlike(alike: readonly JudgedGap[]): string {
  const places = alike.flatMap(({ place, minions }) => {
    const where = place && [place.file, place.line].filter(Boolean).join(':')
    const parts = [where, minions.length > 0 && `${counted(minions.length, 'minion')}: ${someOf(minions)}`].filter(
      Boolean,
    )
    return parts.length === 0 ? [] : `    ${parts.join('  ')}`
  })
  return [`  ${alike[0]?.problem.replaceAll('\n', '\n    ')}`, ...places, `    To do: ${alike[0]?.advice}`].join('\n')
}
