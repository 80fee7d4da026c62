import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, integer, text, type ValueType } from '../../../shared/data/params/types.ts'
import { absolutePath } from '../../api/argument-types.ts'
import { OWNER_PARAMS } from '../host/permissions.ts'
import { SOURCE_PARAMS, sourceList } from '../sources/params.ts'

/** The most members to report: Salt's `trim_output`. */
export const trimLimit: ValueType<number> = {
  label: 'true, false or a number',
  read(value) {
    const limit = typeof value === 'boolean' ? Number(value) * 100 : integer.read(value)
    return limit === 0 ? Number.POSITIVE_INFINITY : limit
  },
}

/** As Salt reports the members of a zip archive. */
export function trimWithNote(names: readonly string[], limit: number): readonly string[] {
  return names.length > limit ? [...names.slice(0, limit), `List trimmed after ${limit} files.`] : names
}

export const EXTRACTED_PARAMS = {
  name: required(text, 'The folder to unpack into.'),
  source: required(sourceList, 'The archive. Of a list, the first that exists.'),
  ...SOURCE_PARAMS,
  keep: optional(flag, 'An older name for `keep_source`.'),
  source_hash_update: defaulted(flag, false, 'Unpacks again when the hash of the archive changes.'),
  skip_files_list_verify: defaulted(
    flag,
    false,
    'Does not look for missing files while `source_hash` is the one last unpacked.',
  ),
  archive_format: optional(text, '`tar` or `zip`. Guessed from the source if left out.'),
  password: optional(text, 'The password of a zip archive.'),
  options: defaulted(
    text,
    '',
    'Of tar: `--strip-components`, `--exclude`, `--no-same-owner`, `--no-same-permissions` and member names. Of unzip: `-j`.',
  ),
  list_options: optional(text, 'Has no effect: the compression is recognised.'),
  use_cmd_unzip: optional(flag, 'Has no effect: Brine unpacks zip archives itself.'),
  extract_perms: defaulted(flag, true, 'Keeps the modes that a zip archive has.'),
  force: defaulted(flag, false, 'Removes what is in the way of a member of another kind.'),
  overwrite: defaulted(flag, false, 'Unpacks on every run.'),
  clean: defaulted(
    flag,
    false,
    "Before unpacking, removes the archive's top-level paths, except what other states manage.",
  ),
  clean_parent: defaulted(flag, false, 'Before unpacking, removes the whole folder, except what other states manage.'),
  ...OWNER_PARAMS,
  enforce_ownership_on: optional(
    absolutePath,
    "The path that gets `user` and `group`, in place of the archive's top-level paths.",
  ),
  if_missing: optional(absolutePath, 'Does nothing if this path exists.'),
  enforce_toplevel: defaulted(flag, true, 'Refuses an archive that is not all in one folder.'),
  trim_output: defaulted(trimLimit, false, 'The most members to report; true for 100.'),
}

export type ExtractedArgs = Args<typeof EXTRACTED_PARAMS>
