import { optional } from '../data/params/params.ts'
import { text } from '../data/params/types.ts'
import type { Dict } from '../data/values/dict.ts'
import type { TreeOptions } from '../system/files/pins.ts'
import { COMMON_OPTIONS } from './common-options.ts'
import { PILLAR_OPTIONS } from './pillar-options.ts'
import { readOptions } from './read-options.ts'

const OPTIONS = {
  file_roots: COMMON_OPTIONS.file_roots,
  fileserver_backend: COMMON_OPTIONS.fileserver_backend,
  pillar_roots: PILLAR_OPTIONS.pillar_roots,
  extension_modules: PILLAR_OPTIONS.extension_modules,
  data_dir: optional(text, 'Each role has its own default.'),
}

/** Where the trees of a master or a masterless minion are. */
export function treeOptionsOf(opts: Dict): TreeOptions {
  return withServedRoots(readOptions(OPTIONS, opts))
}

/** `file_roots` counts only if `fileserver_backend` has `roots`. */
export function withServedRoots<T extends TreeOptions & { readonly fileserver_backend: readonly string[] }>(
  options: T,
): T {
  return options.fileserver_backend.includes('roots') ? options : { ...options, file_roots: new Map() }
}
