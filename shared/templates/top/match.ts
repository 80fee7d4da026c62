import { remember } from '../../base/collections/remember.ts'
import { BrineError } from '../../base/errors/brine-error.ts'
import { SourceError } from '../../base/errors/source-error.ts'
import { parseTarget, type TargetOptions } from '../../targeting/parse-target.ts'
import type { Candidate, Target } from '../../targeting/target.ts'
import type { Top, TopEntry, TopItem } from './top-file.ts'

export interface Assignment extends TopItem {
  readonly saltenv: string
  readonly ignoreMissing: boolean
}

interface MatchOptions extends TargetOptions {
  /** Heed this environment's section alone. */
  readonly only?: string
  /** Hears of a target that cannot be read, or that names an unknown nodegroup. What is assigned is then incomplete. */
  onBadTarget(error: SourceError): void
}

/** A plan matches one top file against every minion, all with the same nodegroups. */
const parsedTargets = new WeakMap<TopEntry, Target>()

/** What a top file assigns to a minion, by environment, in order. An SLS that two targets assign is there twice. */
export function matchTop(top: Top, candidate: Candidate, options: MatchOptions): Map<string, Assignment[]> {
  const matched = new Map<string, Assignment[]>()

  const assignedIn = (saltenv: string): Assignment[] => remember(matched, saltenv, () => [])

  function visit(entry: TopEntry, section: string): void {
    if (!matches(entry, candidate, options)) return
    assignedIn(section)
    for (const item of entry.items) {
      if ('target' in item) visit(item, section)
      else {
        const saltenv = item.saltenv ?? section
        assignedIn(saltenv).push({ ...item, saltenv, ignoreMissing: entry.ignoreMissing })
      }
    }
  }

  for (const [section, entries] of top)
    if (options.only === undefined || options.only === section)
      for (const entry of entries.values()) visit(entry, section)
  return matched
}

function matches(entry: TopEntry, candidate: Candidate, options: MatchOptions): boolean {
  try {
    const parse = () => parseTarget(entry.target, entry.matcher ?? 'compound', options)
    return remember(parsedTargets, entry, parse).matches(candidate)
  } catch (error) {
    if (!(error instanceof BrineError)) throw error
    options.onBadTarget(new SourceError(error.code, error.message, entry.locate()))
    return false
  }
}
