import { optional } from '../data/params/params.ts'
import { text } from '../data/params/types.ts'
import type { Dict } from '../data/values/dict.ts'
import type { TreeOptions } from '../system/files/pins.ts'
import { COMMON_OPTIONS } from './common-options.ts'
import { PILLAR_OPTIONS } from './pillar-options.ts'
import { readOptions } from './read-options.ts'

const OPTIONS = {
  file_roots: COMMON_OPTIONS.file_roots,
  pillar_roots: PILLAR_OPTIONS.pillar_roots,
  extension_modules: PILLAR_OPTIONS.extension_modules,
  data_dir: optional(text, 'Each role has its own default.'),
}

/** Where the trees of a master or a masterless minion are. */
export function treeOptionsOf(opts: Dict): TreeOptions {
  return readOptions(OPTIONS, opts)
}
