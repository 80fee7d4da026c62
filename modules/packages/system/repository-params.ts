import { type Args, defaulted, keywords, optional } from '../../../shared/data/params/params.ts'
import { flag, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'

const words = refine(oneOrMore(text), 'a list, or text with commas', (items) =>
  items.flatMap((item) => item.match(/[^\s,]+/g) ?? []),
)

export const PPA = { ppa: optional(text, 'On Ubuntu, a PPA as `owner/name`, instead of a line in `name`.') }

export const REPOSITORY = {
  enabled: optional(flag, 'Whether it is used. True by default.'),
  disabled: optional(flag, 'The opposite of `enabled`.'),
  comments: optional(oneOrMore(text), 'Comments to keep with it.'),
  refresh: optional(
    flag,
    'With apt, refresh the index after a change, as by default. With zypper, its `autorefresh` setting.',
  ),
  refresh_db: optional(flag, 'An older name for `refresh`.'),
  humanname: optional(text, 'With dnf or zypper, its `name` setting.'),
  ...PPA,
  file: optional(text, 'With apt, the file for the line. /etc/apt/sources.list by default.'),
  clean_file: defaulted(flag, false, 'With apt, keep no repository in `file` that no state of the run manages.'),
  dist: optional(text, "With apt, replaces the line's distribution."),
  comps: optional(words, "With apt, replaces the line's components."),
  architectures: optional(words, "With apt, replaces the line's `arch` option."),
  signedby: optional(text, "With apt, replaces the line's `signed-by` option."),
  key_url: optional(text, 'With apt, a path or URL of its signing key.'),
  key_text: optional(text, 'With apt, its signing key.'),
  keyid: optional(oneOrMore(text), 'With apt, signing keys to fetch from `keyserver`.'),
  keyserver: optional(text, 'With apt, where to fetch `keyid`.'),
  allow_insecure_key: defaulted(flag, true, 'Allow a `key_url` with plain http.'),
  aptkey: defaulted(
    flag,
    true,
    'False also replaces an existing `signed-by` file when the line changes. apt-key is never needed.',
  ),
  saltenv: optional(text, 'The environment of a `salt://` key.'),
  settings: keywords(
    'With dnf or zypper, any setting of a repository, such as `baseurl` or `gpgkey`. An empty one is removed. With zypper, `gpgautoimport: True` trusts its signing key.',
  ),
}

export const UNSUPPORTED = ['copr', 'ppa_auth', 'keyid_ppa', 'consolidate', 'basedir']

export type RepositoryArgs = Args<typeof REPOSITORY>
