import { createTwoFilesPatch } from 'diff'
import { Dict } from '../../shared/data/values/dict.ts'
import { repr, str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { type Answers, type Attempt, WHOLE_TOP_FILE } from './answers.ts'

export const SUBJECTS = ['pillar', 'low state', 'templated file'] as const
type Subject = (typeof SUBJECTS)[number]

export interface Finding {
  readonly subject: Subject
  readonly name: string
  /** Tells apart the findings of several trees. */
  readonly tree?: number
  /** Set for a low state. */
  readonly sls?: string
  readonly unresolved?: readonly string[]
  /** What Salt itself cannot render is `unrendered`, and not compared. */
  readonly verdict: 'same' | 'different' | 'unrendered'
  readonly detail: string
}

export function compareAnswers(salt: Answers, brine: Answers): Finding[] {
  return salt.minions.flatMap((minion, minionIndex) => {
    const ours = brine.minions[minionIndex]
    return [
      judge('pillar', minion.id, minion.pillar, ours?.pillar, outline),
      ...minion.units.flatMap((unit, unitIndex) => {
        const ourUnit = ours?.units[unitIndex]
        const name = `${unit.name} on ${minion.id}`
        return [
          {
            ...judge('low state', name, unit.low, ourUnit?.low, showChunks),
            sls: unit.name,
            unresolved: ourUnit?.unresolved,
          },
          ...unit.files.map(({ chunk, text }, index) => {
            const file = `${str(chunk.get('name') ?? null)} of ${name}`
            return judge('templated file', file, text, ourUnit?.files[index]?.text, showBytes)
          }),
        ]
      }),
    ]
  })
}

/** Of the SLS files that Salt renders for some minion, those that Brine could apply for each such minion. */
export function countApplicable(findings: readonly Finding[]): { applicable: number; rendered: number } {
  const compared = findings.filter(
    ({ sls, verdict }) => sls !== undefined && sls !== WHOLE_TOP_FILE && verdict !== 'unrendered',
  )
  const faulty = compared.filter(({ verdict, unresolved = [] }) => verdict === 'different' || unresolved.length > 0)
  const count = (some: readonly Finding[]) => new Set(some.map(({ tree, sls }) => `${tree} ${sls}`)).size
  return { applicable: count(compared) - count(faulty), rendered: count(compared) }
}

/** The names that kept an SLS or a file from counting, and that `migrate.check` must therefore report. */
export function missingNames(findings: readonly Finding[]): string[] {
  const named = findings.flatMap(({ verdict, detail, unresolved = [] }) => {
    const refused =
      verdict === 'different' ? /^Brine fails: .*'(\w+\.\w+)' is not available(?!: _)/.exec(detail)?.[1] : undefined
    return refused === undefined ? unresolved : [refused, ...unresolved]
  })
  return [...new Set(named)]
}

/** Two values are the same when they are shown the same, so `show` must hide nothing that matters. */
function judge(
  subject: Subject,
  name: string,
  salt: Attempt,
  brine: Attempt = { error: 'no answer' },
  show: (value: Value) => string,
): Finding {
  if ('error' in salt) return { subject, name, verdict: 'unrendered', detail: salt.error }
  if ('error' in brine) return { subject, name, verdict: 'different', detail: `Brine fails: ${brine.error}` }
  const [expected, got] = [show(salt.value), show(brine.value)]
  if (expected === got) return { subject, name, verdict: 'same', detail: '' }
  const patch = createTwoFilesPatch('Salt', 'Brine', expected, got, undefined, undefined, { context: 2 })
  return { subject, name, verdict: 'different', detail: patch.slice(patch.indexOf('---')).trimEnd() }
}

/** The order of a chunk's arguments means nothing. Every other order does, as does the type of each value. */
function showChunks(chunks: Value): string {
  if (!Array.isArray(chunks)) return outline(chunks)
  return chunks
    .map((chunk) => {
      if (!(chunk instanceof Dict)) return outline(chunk)
      const sorted = [...chunk].sort(([a], [b]) => (repr(a) < repr(b) ? -1 : 1))
      return outline(new Dict(sorted), `${str(chunk.get('__id__') ?? null)} `)
    })
    .join('\n')
}

/** One line for each scalar, led by the keys that reach it. */
function outline(value: Value, path = ''): string {
  const entries = value instanceof Dict ? [...value] : Array.isArray(value) ? [...value.entries()] : []
  if (entries.length === 0) return `${path} = ${repr(value)}\n`
  const step = (key: Value) => (value instanceof Dict ? `.${repr(key)}` : `[${repr(key)}]`)
  return entries.map(([key, item]) => outline(item, path + step(key))).join('')
}

function showBytes(bytes: Value): string {
  try {
    return bytes instanceof Uint8Array
      ? new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes)
      : repr(bytes)
  } catch {
    return repr(bytes)
  }
}
