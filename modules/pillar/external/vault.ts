import { PILLAR_OPTIONS } from '../../../shared/config/pillar-options.ts'
import { readOptions } from '../../../shared/config/read-options.ts'
import type { Args } from '../../../shared/data/params/params.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { merge } from '../../../shared/data/values/merge.ts'
import { vault } from '../../secrets/vault/backend.ts'
import { expandPattern } from '../../secrets/vault/patterns.ts'
import { ifReadable } from '../../secrets/vault/store.ts'
import type { VAULT_PARAMS } from './params.ts'
import type { SourceCall } from './source.ts'

const { pillar_source_merging_strategy, pillar_merge_lists } = PILLAR_OPTIONS

/** A path that is missing or forbidden adds nothing. A Vault that is sealed or out of reach fails the pillar. */
export async function vaultSource(args: Args<typeof VAULT_PARAMS>, { id, context }: SourceCall): Promise<Dict> {
  const usual = readOptions({ pillar_source_merging_strategy, pillar_merge_lists }, context.opts)
  const options = {
    strategy: args.merge_strategy ?? usual.pillar_source_merging_strategy,
    mergeLists: args.merge_lists ?? usual.pillar_merge_lists,
  }
  let data = new Dict()
  for (const path of await expandPattern(args.conf, { id, grains: context.grains, pillar: () => context.pillar() })) {
    const secret = await ifReadable(context.use(vault).read.read(path))
    if (secret === undefined) context.log.info(`Vault has nothing at ${path} that ${id} may read`)
    else data = merge(data, secret.data, options)
  }
  return args.nesting_key ? new Dict([[args.nesting_key, data]]) : data
}
