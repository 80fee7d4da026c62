import { isTruthy } from '../../../shared/data/values/compare.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { FileReader } from '../../files/host/reader.ts'
import { RepoFiles } from '../rpm/repo-files.ts'
import type { Description, RepositoryDraft } from '../system/repository-draft.ts'
import type { RepositoryArgs } from '../system/repository-params.ts'

/** Salt's names for zypper's settings, where the two differ. */
const SETTING_NAMES = new Map<Value, string>([
  ['url', 'baseurl'],
  ['cache', 'keeppackages'],
])
const SWITCHES = ['enabled', 'autorefresh', 'keeppackages', 'gpgcheck', 'repo_gpgcheck', 'pkg_gpgcheck']
const IMPORT_KEYS = 'gpgautoimport'

/** zypper's .repo files, which have the form of dnf's. */
export class ZypperRepoFiles extends RepoFiles {
  constructor(files: FileReader) {
    super(files, '/etc/zypp/repos.d')
  }

  override list(): Map<string, Description> {
    return new Map(Array.from(super.list(), ([alias, description]) => [alias, asInSalt(alias, description)]))
  }

  override draft(alias: string, args: RepositoryArgs): RepositoryDraft {
    const given = [...args.settings].filter(([key]) => key !== IMPORT_KEYS)
    const settings = new Dict(given.map(([key, value]) => [SETTING_NAMES.get(key) ?? key, value]))
    if (args.refresh !== undefined) settings.set('autorefresh', args.refresh)
    const { before, after, edits } = super.draft(alias, { ...args, settings })
    return { before: before && asInSalt(alias, before), after: asInSalt(alias, after), edits }
  }
}

/** The alias of a repository whose signing key is to be trusted on first sight. */
export function aliasToTrust({ after }: RepositoryDraft, { settings }: RepositoryArgs): string | undefined {
  const alias = after.get('alias')
  const isWanted = isTruthy(settings.get(IMPORT_KEYS) ?? null) && after.get('enabled') !== false
  return isWanted && typeof alias === 'string' ? alias : undefined
}

function asInSalt(alias: string, description: Description): Description {
  const typed = Array.from(description, ([key, value]): [string, Plain] => [
    key,
    SWITCHES.includes(key) && (value === '0' || value === '1') ? value === '1' : value,
  ])
  return new Map([...typed, ['alias', alias]])
}
