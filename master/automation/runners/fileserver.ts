import { defaulted } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { unpack } from '../../../shared/protocol/frames.ts'
import type { Manifest } from '../../../shared/protocol/messages.ts'
import { requireListed } from '../../../shared/system/files/gaps.ts'
import { environmentsOf } from '../../../shared/system/files/tree.ts'
import type { MasterClient } from '../../control/client/client.ts'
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
  run: async (_args, { config }) => environmentsOf(config.options.file_roots).sort(),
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
