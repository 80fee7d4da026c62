import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { readGitSettings } from '../../../shared/config/git-remotes.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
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
