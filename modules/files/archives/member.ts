import { BrineError } from '../../../shared/base/errors/brine-error.ts'

export type ArchiveFormat = 'tar' | 'zip'

/** One entry of an archive. Every field is untrusted. */
export interface Member {
  /** As the archive has it. */
  readonly name: string
  readonly kind: 'file' | 'directory' | 'symlink' | 'hardlink'
  /** What a link points at. */
  readonly target: string
  readonly mode: number | undefined
  /** In seconds. */
  readonly modified: number | undefined
  readonly owner?: { readonly uid: number; readonly gid: number; readonly user: string; readonly group: string }
  readonly encrypted?: boolean
  /** Good only until the next member is read. */
  contents(): AsyncIterable<Uint8Array>
}

export interface Archive {
  readonly path: string
  readonly format: ArchiveFormat
  readonly password?: string | undefined
}

export async function* readMembers({ path, format, password }: Archive): AsyncGenerator<Member> {
  if (format === 'tar') yield* (await import('./tar.ts')).tarMembers(path)
  else yield* (await import('./zip.ts')).zipMembers(path, password)
}

/** The format that is named, or else that the ending of the URL suggests. */
export function chooseFormat(named: string | undefined, url: string): ArchiveFormat {
  const ending = /\.(zip|rar|tar|t[gbx]z2?|tlz|tzst)(?:\.\w+)?$/i.exec(url.replace(/[?#].*/s, ''))?.[1]?.toLowerCase()
  const format = named?.toLowerCase() || (ending?.startsWith('t') ? 'tar' : ending)
  if (format === 'tar' || format === 'zip') return format
  if (format === 'rar') throw new BrineError('unsupported', 'Brine does not support rar archives')
  const problem = format ? `Invalid archive_format '${format}'` : 'Could not guess archive_format from the source'
  throw new BrineError('invalid', `${problem}. Set archive_format to tar or zip.`)
}
