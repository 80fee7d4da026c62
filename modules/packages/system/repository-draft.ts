import { withoutByteOrderMark } from '../../../shared/base/text/lines.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'

/** A repository as `pkg.get_repo` describes it. */
export type Description = ReadonlyMap<string, Plain>

/** New contents by path; undefined deletes the file. */
export type Edits = ReadonlyMap<string, string | undefined>

/** What it would take to configure a repository. With no edits, it is configured already. */
export interface RepositoryDraft {
  readonly before: Description | undefined
  readonly after: Description
  readonly edits: Edits
}

/** Without line endings or a byte-order mark. */
export function linesOf(text: string | undefined): string[] {
  const bare = withoutByteOrderMark(text ?? '').replace(/\r?\n$/, '')
  return bare ? bare.split(/\r?\n/) : []
}
