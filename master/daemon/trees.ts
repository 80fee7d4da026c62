import { readGitSettings } from '../../shared/config/git-remotes.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { STATE_OPTIONS } from '../../shared/config/state-options.ts'
import { treeOptionsOf } from '../../shared/config/tree-options.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MasterConfig } from '../core/config.ts'
import type { Peers } from '../core/peers.ts'
import type { Store } from '../core/store.ts'
import { FileServer } from '../core/trees/file-server.ts'
import { FolderBackend } from '../core/trees/folder-backend.ts'
import { GitBackend } from '../core/trees/git-backend.ts'
import { GitMirrors } from '../core/trees/git-mirrors.ts'
import { GitUpdates } from '../core/trees/git-updates.ts'

/** The file server, and where trees come from git, what follows the remotes. */
export async function openTrees({ options, opts }: MasterConfig, store: Store, peers: Peers, log: Logger) {
  const settings = readGitSettings(opts)
  const folders = new FolderBackend(options, treeOptionsOf(opts), store, log)
  if (settings === undefined) return { files: new FileServer(folders, store), git: undefined }
  // The other masters fetch too, so that none goes on sending jobs with the commit before.
  const mirrors = await GitMirrors.start(settings, log, (mirror) => peers.send('gitFetch', { mirrors: [mirror] }))
  const topFile = readOptions(STATE_OPTIONS, opts).state_top.replace(/^salt:\/\//, '')
  const backend = new GitBackend({ folders, mirrors, store, topFile, log })
  return { files: new FileServer(backend, store), git: { mirrors, backend, updates: new GitUpdates(mirrors, peers) } }
}
