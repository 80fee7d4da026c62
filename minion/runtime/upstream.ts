import type { FleetAccess, PillarQuery, Progress } from '../../modules/api/agent.ts'
import type { Context } from '../../modules/api/context.ts'
import { readGitSettings } from '../../shared/config/git-remotes.ts'
import { treeOptionsOf } from '../../shared/config/tree-options.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { HeldParts } from '../../shared/protocol/held-pillar.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'
import type { FileSource } from '../../shared/system/files/file-source.ts'
import type { Commit } from '../../shared/system/files/git-pins.ts'
import { RootsSource } from '../../shared/system/files/roots.ts'
import { TreeSource } from '../../shared/system/git/tree-source.ts'
import { type Logger, silentLogger } from '../../shared/system/log/logger.ts'
import { openExtensions } from '../../states/extensions/open.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import type { SecretMemory } from './secret-memory.ts'

/** Where one job's files and pillar come from: a master, or this machine. */
export interface Upstream {
  readonly files: FileSource
  /** `secrets` are masked in the events that it sends. */
  fleet?(secrets: Secrets): FleetAccess
  /** Missing where this machine has no key, and so keeps no secrets between jobs. */
  secretMemory?(log: Logger): SecretMemory
  /** Tells the context's `noteSecret` what in it came out of gpg. */
  fetchPillar(query: PillarQuery, context: Context, held?: HeldParts): Promise<Dict>
  /** Missing where there is no master. */
  fetchTops?(grains: Dict): Promise<ReadonlyMap<string, readonly string[]>>
  /** Those of git that the job has read, for a report that a master keeps. */
  commits?(): readonly Commit[]
  grainsChanged(grains: Dict): Promise<void>
  report(progress: Progress): void
}

export function masterlessUpstream(config: MinionConfig, log: Logger = silentLogger): Upstream {
  const trees = treeOptionsOf(config.opts)
  const git = readGitSettings(config.opts)
  const files =
    git === undefined
      ? new RootsSource(trees.file_roots, trees)
      : new TreeSource(trees, async () => (await import('../../shared/system/git/masterless.ts')).fetchForRun(git, log))
  return {
    files,
    async fetchPillar(query, context) {
      const { compilePillar } = await import('../../modules/pillar/compile/compile.ts')
      const { opts, grains, log, renderMemory, noteSecret } = context.environment
      const revision = await files.revision()
      return compilePillar({ opts, grains, log, query, revision, openExtensions, renderMemory, noteSecret })
    },
    grainsChanged: async () => {},
    report: () => {},
  }
}
