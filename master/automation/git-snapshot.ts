import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { readGitSettings } from '../../shared/config/git-remotes.ts'
import type { GitPins } from '../../shared/system/files/git-pins.ts'
import type { RunnerCaller } from './runner.ts'

/** The commits that the master serves now, or within an orchestration, those that it began with. Undefined without git. */
export async function currentGit({ config, master, snapshot: name }: RunnerCaller): Promise<GitPins | undefined> {
  const settings = readGitSettings(config.opts)
  const snapshot = settings && (await master.ask('gitSnapshot', { name }))
  return settings && snapshot ? { layout: settings.layout, snapshot } : undefined
}

/** Has every master fetch these remotes, and gives the mirrors that moved. Throws if one could not be fetched. */
export async function fetchEverywhere(
  remotes: readonly { readonly mirror: string }[],
  { master }: RunnerCaller,
): Promise<Set<string>> {
  const results = (await master.ask('updateGit', { mirrors: remotes.map(({ mirror }) => mirror) })).remotes
  const faults = results.flatMap(({ label, fault }) => (fault === undefined ? [] : `cannot fetch ${label}: ${fault}`))
  if (faults.length > 0) throw new BrineError('failed', faults.join('\n'))
  return new Set(results.filter(({ changed }) => changed).map(({ mirror }) => mirror))
}
