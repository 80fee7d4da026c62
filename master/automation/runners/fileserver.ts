import { posix } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { readGitSettings } from '../../../shared/config/git-remotes.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { anything, text } from '../../../shared/data/params/types.ts'
import { unpack } from '../../../shared/protocol/frames.ts'
import type { Manifest } from '../../../shared/protocol/messages.ts'
import { requireListed } from '../../../shared/system/files/gaps.ts'
import { names as commaSeparated } from '../../../states/commands/params.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { fetchEverywhere } from '../git-snapshot.ts'
import { defineRunner } from '../runner.ts'

const params = { saltenv: defaulted(text, 'base', 'The environment.') }

async function manifestOf(saltenv: string, master: MasterClient): Promise<Manifest> {
  const manifest = unpack((await master.ask('manifest', { saltenv })).manifest ?? new Uint8Array()) as Manifest
  requireListed(manifest, '', saltenv, ({ isLink }) => !isLink)
  return manifest
}

export const envs = defineRunner({
  name: 'fileserver.envs',
  summary: 'List the environments that the master serves.',
  params: {},
  run: async (_args, { master }) => (await master.ask('environments', {})).toSorted(),
})

export const update = defineRunner({
  name: 'fileserver.update',
  summary: 'Fetch the remotes of gitfs, and return once every master serves them. Folders need no update.',
  params: {
    backend: optional(commaSeparated, 'Only these of `roots` and `gitfs`, or with a minus before them, all others.'),
    remotes: optional(commaSeparated, 'Only the remotes with this address or `name`.'),
  },
  async run({ backend = [], remotes }, caller) {
    const unknown = backend.find((name) => !/^-?(roots|git|gitfs)$/.test(name))
    if (unknown !== undefined) throw new BrineError('unsupported', `there is no back end '${unknown}'`)
    const isWanted = backend.every((name) => name === '-roots') || backend.some((name) => name.startsWith('git'))
    const all = isWanted ? (readGitSettings(caller.config.opts)?.layout.gitfs ?? []) : []
    const wanted = all.filter(({ label, url }) => remotes?.some((name) => name === label || name === url) ?? true)
    if (remotes !== undefined && wanted.length === 0)
      throw new BrineError('not_found', 'gitfs_remotes has no remote with that address or name')
    if (wanted.length > 0) await fetchEverywhere(wanted, caller)
    return true
  },
})

export const fileList = defineRunner({
  name: 'fileserver.file_list',
  summary: 'List the files that minions can fetch.',
  params,
  run: async ({ saltenv }, { master }) => (await manifestOf(saltenv, master)).files.map(([path]) => path),
})

export const dirList = defineRunner({
  name: 'fileserver.dir_list',
  summary: 'List their folders.',
  params,
  run: async ({ saltenv }, { master }) => (await manifestOf(saltenv, master)).directories,
})

export const emptyDirList = defineRunner({
  name: 'fileserver.empty_dir_list',
  summary: 'List the folders that hold nothing.',
  params,
  async run({ saltenv }, { master }) {
    const { files, directories, symlinks } = await manifestOf(saltenv, master)
    const paths = [...directories, ...[...files, ...symlinks].map(([path]) => path)]
    const parents = new Set(paths.map((path) => posix.dirname(path)))
    return directories.filter((path) => !parents.has(path))
  },
})

export const symlinkList = defineRunner({
  name: 'fileserver.symlink_list',
  summary: 'List the links among the files, with their targets.',
  params,
  run: async ({ saltenv }, { master }) => new Map((await manifestOf(saltenv, master)).symlinks),
})

const noEffect = optional(anything, 'Has no effect.')
const NEVER_STALE =
  'Has nothing to do, and succeeds: each run lists the trees afresh, and git is fetched by `fileserver.update`.'

export const clearCache = defineRunner({
  name: 'fileserver.clear_cache',
  summary: NEVER_STALE,
  params: { backend: noEffect },
  run: async () => 'No cache was cleared',
})

export const clearFileListCache = defineRunner({
  name: 'fileserver.clear_file_list_cache',
  summary: NEVER_STALE,
  params: { saltenv: noEffect, backend: noEffect },
  run: async () => ({}),
})

export const clearLock = defineRunner({
  name: 'fileserver.clear_lock',
  summary: 'Has nothing to do, and succeeds: no lock outlasts the fetch that holds it.',
  params: { backend: noEffect, remote: noEffect },
  run: async () => 'No locks were removed',
})
