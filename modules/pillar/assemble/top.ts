import { remember } from '../../../shared/base/collections/remember.ts'
import { decodeValue } from '../../../shared/data/values/codec.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { matchesOf } from '../../../shared/system/files/pins.ts'
import { ANY_ENVIRONMENT } from '../../../shared/system/files/tree.ts'
import { parseTarget } from '../../../shared/targeting/parse-target.ts'
import type { Target } from '../../../shared/targeting/target.ts'
import { mergePillarTops } from '../../../shared/templates/top/merge.ts'
import {
  parseTop,
  type Top,
  type TopEntry,
  type TopFile,
  type TopItem,
} from '../../../shared/templates/top/top-file.ts'
import type { PillarSettings } from '../settings.ts'
import { pillarCommits } from './git.ts'
import { EMPTY_LAYER, type Layer } from './layer.ts'
import { type Compilation, type Outline, pillarError } from './parts.ts'

/** What the top files give one minion from one environment. */
export interface Assignment {
  readonly saltenv: string
  readonly patterns: ReadonlySet<string>
  /** Names that may be missing. */
  readonly optional: ReadonlySet<string>
}

// A master hands out the same outline until its file changes, so each is parsed once however many minions ask.
const parsedTops = new WeakMap<Outline, TopFile>()
const parsedTargets = new WeakMap<TopEntry, Target>()

export async function readTop(compilation: Compilation): Promise<Top> {
  const open = async (saltenv: string, sls?: string): Promise<TopFile | undefined> =>
    topFileOf((await compilation.open({ kind: 'top', saltenv, sls }, EMPTY_LAYER)).outline)
  await requireEnvironment(compilation)
  const files: TopFile[] = []
  for (const saltenv of searchedEnvironments(compilation)) {
    const first = await open(saltenv)
    if (first === undefined) continue
    files.push(first)
    for (const sls of new Set(first.includes.map((include) => include.sls))) {
      const included = await open(saltenv, sls)
      const reason = `the top file of '${saltenv}' includes '${sls}', which does not exist`
      if (included === undefined) throw pillarError({ code: 'not_found', reason })
      files.push(included)
    }
  }
  return mergePillarTops(files)
}

export async function matchTop(compilation: Compilation, top: Top, visible: Layer): Promise<Assignment[]> {
  const { settings, subject } = compilation
  const assignments: Assignment[] = []
  let pillar: Dict | undefined
  for (const saltenv of new Set([...settings.env_order, ...top.keys()])) {
    if (subject.pillarenv !== undefined && saltenv !== subject.pillarenv) continue
    const patterns = new Set<string>()
    const optional = new Set<string>()
    for (const entry of top.get(saltenv)?.values() ?? []) {
      const target = targetOf(entry, settings)
      if (target.needsPillar) pillar ??= await compilation.view(visible)
      if (entry.ignoreMissing) for (const name of namesIn(entry)) optional.add(name)
      if (target.matches({ id: subject.id, grains: subject.grains, pillar }))
        for (const name of namesIn(entry)) patterns.add(name)
    }
    if (patterns.size > 0) assignments.push({ saltenv, patterns, optional })
  }
  return assignments
}

export function targetOf(entry: TopEntry, { nodegroups }: PillarSettings): Target {
  return remember(parsedTargets, entry, () => parseTarget(entry.target, entry.matcher ?? 'compound', { nodegroups }))
}

export function isOwnName(item: TopItem | TopEntry): item is TopItem {
  return 'sls' in item && item.saltenv === undefined
}

/** The environments that have folders for this request. `__env__` stands for the one that was asked for. */
export function environmentsFor({ settings, subject }: Compilation): Set<string> {
  const names = new Set(settings.pillar_roots.keys())
  if (names.delete(ANY_ENVIRONMENT)) names.add(subject.pillarenv ?? subject.saltenv ?? 'base')
  return names
}

/** A mistyped `pillarenv` must not give an empty pillar. One that only follows `saltenv` may well have none. */
async function requireEnvironment({ settings, subject, pins }: Compilation): Promise<void> {
  const { pillarenv } = subject
  if (pillarenv === undefined || pillarenv === 'base' || pillarenv === subject.saltenv) return
  const hasFiles = pins.roots.some(({ tree, matches }) => tree === 'pillar_roots' && matches.length > 0)
  const hasGit = settings.externalSources.some(({ kind }) => kind === 'git')
  if (settings.pillar_roots.has(pillarenv) || matchesOf(pins, 'pillar_roots', pillarenv).length > 0) return
  if (hasGit ? (await pillarCommits(pins, subject)).length > 0 : !hasFiles) return
  const reason = `there is no pillar environment '${pillarenv}' in pillar_roots${hasGit ? ' or git' : ''}`
  throw pillarError({ code: 'not_found', reason })
}

function searchedEnvironments(compilation: Compilation): string[] {
  const { settings, subject } = compilation
  const available = environmentsFor(compilation)
  const merges = settings.pillar_source_merging_strategy !== 'none'
  const only = subject.pillarenv ?? (merges ? undefined : (subject.saltenv ?? 'base'))
  return [...new Set(only === undefined ? ['base', ...available] : [only])].filter((name) => available.has(name))
}

function topFileOf(outline: Outline): TopFile | undefined {
  const { file, top } = outline
  if (file === undefined || top === undefined) return undefined
  // The render has checked the document, with its lines at hand, so nothing here asks for one.
  return remember(parsedTops, outline, () => parseTop({ value: decodeValue(top), locate: () => ({ file, line: 1 }) }))
}

function namesIn({ items }: TopEntry): string[] {
  return items.filter(isOwnName).map(({ sls }) => sls)
}
