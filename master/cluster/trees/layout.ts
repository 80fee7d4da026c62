import { hash } from 'node:crypto'
import { join, resolve } from 'node:path'
import type { FileReading } from '../../../modules/pillar/compile/readings.ts'
import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { RENDER_OPTIONS } from '../../../shared/config/render-options.ts'
import { hasGlob } from '../../../shared/data/python/glob.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { ANY_ENVIRONMENT } from '../../../shared/system/files/tree.ts'

/** Digests that are equal on two machines just when they hold the same, wherever each keeps it. */
export interface Trees {
  /** `file_roots`. A worker serves no files, and has none. */
  readonly files?: string
  /** `pillar_roots`, and the modules that pillar may call. */
  readonly pillar: string
  /** The options that decide what pillar renders to, and the layout of the trees. */
  readonly options: string
}

/** One folder of `file_roots`, `pillar_roots` or `extension_modules`. */
export interface Root {
  readonly option: 'file_roots' | 'pillar_roots' | 'extension_modules'
  readonly environment: string
  /** The part of its path that is this machine's own choice. It ends in a slash. */
  readonly base: string
  /** The part from the first wildcard or `__env__` on. */
  readonly rest: string
}

const RENDERING_OPTIONS = [
  ...Object.keys(RENDER_OPTIONS).filter((name) => name !== 'gpg_keydir'),
  'pillarenv',
  'pillarenv_from_saltenv',
  'pillar_source_merging_strategy',
  'pillar_merge_lists',
  'pillar_includes_override_sls',
  'ext_pillar',
  'ext_pillar_first',
  'exclude_ext_pillar',
  'nodegroups',
  'state_top',
  'env_order',
  'secret_keys',
]

export function rootsOf(opts: Dict): Root[] {
  const { file_roots, pillar_roots, extension_modules } = readPillarSettings(opts)
  const extensions = new Map(extension_modules === undefined ? [] : [['base', [extension_modules]]])
  return Object.entries({ file_roots, pillar_roots, extension_modules: extensions }).flatMap(([option, roots]) =>
    [...roots].flatMap(([environment, folders]) =>
      folders.map((folder) => ({ option: option as Root['option'], environment, ...splitFolder(folder) })),
    ),
  )
}

export function optionsDigest(opts: Dict): string {
  const layout = rootsOf(opts).map(({ option, environment, rest }) => [option, environment, rest])
  return hash('sha256', encodeValue([layout, ...RENDERING_OPTIONS.map((name) => opts.get(name) ?? null)]))
}

/**
 * Readings from one machine, as the paths that stand for them on another with the same layout. Where roots overlap, a
 * path is given once for each that it may have come from, so checking them all is never too lenient.
 */
export function translate(files: readonly FileReading[], from: readonly Root[], to: readonly Root[]): FileReading[] {
  return files.flatMap(({ path, version }) => {
    const paths = from.flatMap(({ base }, index) =>
      path.startsWith(base) ? [`${to[index]?.base}${path.slice(base.length)}`] : [],
    )
    return Array.from(new Set(paths.length === 0 ? [path] : paths), (each) => ({ path: each, version }))
  })
}

function splitFolder(folder: string): Pick<Root, 'base' | 'rest'> {
  const names = resolve(folder).split('/')
  const varying = names.findIndex((name) => hasGlob(name) || name.includes(ANY_ENVIRONMENT))
  const fixed = varying === -1 ? names.length : varying
  return { base: join(names.slice(0, fixed).join('/'), '/'), rest: names.slice(fixed).filter(Boolean).join('/') }
}
