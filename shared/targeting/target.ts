import type { Dict } from '../data/values/dict.ts'

/** A minion as a target sees it. `grains` and `pillar` are touched only if the target needs them. */
export interface Candidate {
  readonly id: string
  readonly grains?: Dict
  readonly pillar?: Dict
}

export interface Target {
  readonly needsGrains: boolean
  readonly needsPillar: boolean
  /** The ids that the target names outright. Defined only where it matches these and no others. */
  readonly ids?: readonly string[]
  matches(candidate: Candidate): boolean
}

export function byId(matches: (id: string) => boolean): Target {
  return { needsGrains: false, needsPillar: false, matches: ({ id }) => matches(id) }
}

export function namedIds(ids: Iterable<string>): Target {
  const named = new Set(ids)
  return { ...byId((id) => named.has(id)), ids: [...named] }
}

export function byData(source: 'grains' | 'pillar', matches: (data: Dict) => boolean): Target {
  return {
    needsGrains: source === 'grains',
    needsPillar: source === 'pillar',
    matches(candidate) {
      const data = candidate[source]
      return data !== undefined && matches(data)
    },
  }
}

export function not(part: Target): Target {
  return { ...needsOf([part]), matches: (candidate) => !part.matches(candidate) }
}

export function allOf(parts: readonly Target[]): Target {
  return sole(parts) ?? { ...needsOf(parts), matches: (candidate) => parts.every((part) => part.matches(candidate)) }
}

export function anyOf(parts: readonly Target[]): Target {
  if (parts.every((part) => part.ids !== undefined)) return namedIds(parts.flatMap((part) => part.ids ?? []))
  return sole(parts) ?? { ...needsOf(parts), matches: (candidate) => parts.some((part) => part.matches(candidate)) }
}

function sole(parts: readonly Target[]): Target | undefined {
  return parts.length === 1 ? parts[0] : undefined
}

function needsOf(parts: readonly Target[]): Pick<Target, 'needsGrains' | 'needsPillar'> {
  return { needsGrains: parts.some((part) => part.needsGrains), needsPillar: parts.some((part) => part.needsPillar) }
}
