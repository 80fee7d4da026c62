import { defaulted, optional, type Param, type Params } from '../data/params/params.ts'
import { anything, either, flag, listOf, oneOf, refine, text } from '../data/params/types.ts'
import { REF_TYPES } from '../system/files/git-pins.ts'
import { positive } from './common-options.ts'

const commaSeparated = refine(text, 'items separated by commas', (items) =>
  items.split(',').flatMap((item) => item.trim() || []),
)
const items = either(commaSeparated, listOf(text))
const refTypes = refine(items, `some of ${REF_TYPES.join(', ')}`, (names) =>
  listOf(oneOf(...REF_TYPES)).read(names.map((name) => name.toLowerCase())),
)

/** What both kinds of remote take, for themselves or through an option with their prefix. */
const REMOTE_PARAMS = {
  base: defaulted(text, 'master', 'The branch or tag that is the environment `base`.'),
  root: defaulted(text, '', 'The folder of the repository that is served.'),
  fallback: defaulted(text, '', 'The branch or tag for an environment that a remote lacks.'),
  refspecs: defaulted(
    items,
    ['+refs/heads/*:refs/remotes/origin/*', '+refs/tags/*:refs/tags/*'],
    'What is fetched. Branches must go below `refs/remotes/origin/`.',
  ),
  update_interval: defaulted(positive, 60, 'Seconds between fetches.'),
  ssl_verify: defaulted(flag, true, "Check an HTTPS remote's certificate."),
  user: defaulted(text, '', 'The user, for HTTPS.'),
  password: defaulted(text, '', 'The password or token, for HTTPS.'),
  insecure_auth: defaulted(flag, false, 'Allow `user` and `password` over plain HTTP.'),
  privkey: defaulted(text, '', 'The file of a private key, for SSH.'),
  pubkey: defaulted(text, '', 'Accepted and ignored: ssh needs only the private key.'),
  passphrase: defaulted(text, '', 'Of the private key.'),
} satisfies Params

export const GITFS_PARAMS = {
  ...REMOTE_PARAMS,
  mountpoint: defaulted(text, '', 'Where below `salt://` the files appear.'),
  saltenv_whitelist: defaulted(items, [], 'The only environments that are served: names, wildcards or expressions.'),
  saltenv_blacklist: defaulted(items, [], 'Environments that are not served.'),
  disable_saltenv_mapping: defaulted(flag, false, 'Serve only `base` and the environments that are given a `ref`.'),
  ref_types: defaulted(refTypes, [...REF_TYPES], "What an environment's name may stand for, in order."),
} satisfies Params

export const GIT_PILLAR_PARAMS = {
  ...REMOTE_PARAMS,
  env: defaulted(text, '', 'The pillar environment of a remote; that of its branch unless set.'),
} satisfies Params

const IGNORED_PARAMS = {
  provider: optional(text, 'Accepted and ignored: Brine runs the `git` program.'),
  global_lock: optional(flag, 'Accepted and ignored: no lock can go stale.'),
} satisfies Params

function prefixed<Prefix extends string, P extends Params>(prefix: Prefix, params: P) {
  const entries = Object.entries(params).map(([name, param]): [string, Param] => [`${prefix}_${name}`, param])
  return Object.fromEntries(entries) as { [Name in keyof P & string as `${Prefix}_${Name}`]: P[Name] }
}

/** The options of gitfs and of the `git` external pillar, on a master or a masterless minion. */
export const GIT_OPTIONS = {
  gitfs_remotes: defaulted(
    listOf(anything),
    [],
    'The repositories behind `salt://`, each with any options of its own.',
  ),
  gitfs_saltenv: defaulted(listOf(anything), [], 'The `ref`, `root` and `mountpoint` of single environments.'),
  ...prefixed('gitfs', { ...GITFS_PARAMS, ...IGNORED_PARAMS }),
  git_pillar_branch: defaulted(text, 'master', 'The branch of a remote that names none.'),
  git_pillar_includes: defaulted(
    flag,
    true,
    "Let the remotes of one entry and environment include each other's files.",
  ),
  ...prefixed('git_pillar', { ...GIT_PILLAR_PARAMS, ...IGNORED_PARAMS }),
  git_fetch_timeout: defaulted(positive, 30, 'Seconds for which a fetch may make no progress.'),
} satisfies Params
