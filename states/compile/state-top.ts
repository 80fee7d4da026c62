import type { SourceError } from '../../shared/base/errors/source-error.ts'
import type { STATE_OPTIONS } from '../../shared/config/state-options.ts'
import type { Args } from '../../shared/data/params/params.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Rendered, RenderScope } from '../../shared/templates/scope.ts'
import { type Assignment, matchTop } from '../../shared/templates/top/match.ts'
import { mergeStateTops } from '../../shared/templates/top/merge.ts'
import { type Top, type TopFile, type TopItem, withIncludedTops } from '../../shared/templates/top/top-file.ts'
import type { SlsFiles } from './sls-files.ts'

interface TopRequest {
  readonly scope: RenderScope
  readonly options: Args<typeof STATE_OPTIONS>
  /** Set where the run is pinned to one environment. */
  readonly saltenv?: string
}

export function topPath({ options }: TopRequest): string {
  return options.state_top.replace(/^(salt:\/\/|\/)/, '')
}

/** The top files of each environment that is searched for one. */
export async function readTops(files: SlsFiles, request: TopRequest): Promise<Map<string, TopFile[]>> {
  const environments = await searchedEnvironments(files, request)
  const fetched = await Promise.all(environments.map((saltenv) => files.read(topPath(request), saltenv)))
  const tops = new Map<string, TopFile[]>()
  for (const [index, saltenv] of environments.entries()) {
    const file = fetched[index]
    const open = (include: TopItem) => renderIncluded(files, include, saltenv)
    tops.set(saltenv, file === undefined ? [] : await withIncludedTops(await files.renderFile(file, saltenv), open))
  }
  return tops
}

/** What the top files assign to this minion, by environment. */
export function assignedStates(
  tops: ReadonlyMap<string, readonly TopFile[]>,
  request: TopRequest,
  onBadTarget: (error: SourceError) => void,
): Map<string, Assignment[]> {
  return matchedStates(mergedTop(tops, request), request, onBadTarget)
}

export function mergedTop(tops: ReadonlyMap<string, readonly TopFile[]>, { options }: TopRequest): Top {
  return mergeStateTops(tops, options.top_file_merging_strategy, options.default_top)
}

export function matchedStates(
  top: Top,
  { scope, saltenv }: Pick<TopRequest, 'saltenv'> & { readonly scope: Pick<RenderScope, 'grains' | 'pillar' | 'opts'> },
  onBadTarget: (error: SourceError) => void,
): Map<string, Assignment[]> {
  const { grains, pillar, opts } = scope
  const nodegroups = opts.get('nodegroups')
  return matchTop(
    top,
    { id: str(opts.get('id') ?? ''), grains, pillar },
    { only: saltenv, nodegroups: nodegroups instanceof Dict ? nodegroups : undefined, onBadTarget },
  )
}

/** Adds the SLS names that `master_tops` gives for each environment. */
export function addMasterTops(
  assigned: Map<string, Assignment[]>,
  fromMaster: Iterable<readonly [string, readonly string[]]>,
  options: TopRequest['options'],
): void {
  const locate = () => ({ file: '<master_tops>', line: 1 })
  for (const [saltenv, names] of fromMaster) {
    const own = assigned.get(saltenv) ?? []
    const added = names.map((sls) => ({ sls, saltenv, ignoreMissing: false, locate }))
    const [first, second] = options.master_tops_first ? [added, own] : [own, added]
    assigned.set(saltenv, [...first, ...second.filter(({ sls }) => !first.some((each) => each.sls === sls))])
  }
}

async function searchedEnvironments(files: SlsFiles, { options, saltenv }: TopRequest): Promise<string[]> {
  const only = saltenv ?? options.state_top_saltenv
  if (only !== undefined) return [only]
  const available = await files.environments()
  const wanted = options.env_order.length > 0 ? options.env_order : ['base', ...available]
  return [...new Set(wanted)].filter((name) => available.includes(name))
}

async function renderIncluded(files: SlsFiles, include: TopItem, saltenv: string): Promise<Rendered[]> {
  const rendered: Rendered[] = []
  for (const sls of await files.expand(include.sls, saltenv)) {
    const top = await files.render(sls, saltenv)
    if (top !== undefined) rendered.push(top)
  }
  return rendered
}
