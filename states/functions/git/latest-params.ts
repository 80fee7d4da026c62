import { word } from '../../../modules/api/argument-types.ts'
import { REMOTE_PARAM } from '../../../modules/git/params.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { either, flag, integer, oneOf } from '../../../shared/data/params/types.ts'
import { CLONE_PARAMS, FORCE_CLONE_PARAM, SUBMODULES_PARAM } from './repository.ts'

export const LATEST_PARAMS = {
  ...CLONE_PARAMS,
  rev: defaulted(word, 'HEAD', 'The branch, tag or commit of the remote repository.'),
  branch: optional(word, 'The local branch that holds it. By default, the one that is checked out.'),
  update_head: defaulted(flag, true, 'False only fetches, once there is a clone.'),
  force_checkout: defaulted(flag, false, 'Discards local changes in order to change the branch.'),
  force_clone: FORCE_CLONE_PARAM,
  force_fetch: defaulted(flag, false, 'Fetches branches whose history was rewritten.'),
  force_reset: defaulted(
    either(flag, oneOf('remote-changes')),
    false,
    'Discards local changes and commits. `remote-changes` does so only when the revision changes.',
  ),
  submodules: SUBMODULES_PARAM,
  bare: defaulted(flag, false, 'Keeps a clone without a work tree.'),
  mirror: defaulted(flag, false, 'Keeps a bare clone with every ref of the remote.'),
  remote: REMOTE_PARAM,
  fetch_tags: defaulted(flag, true, 'Fetches all tags.'),
  sync_tags: defaulted(flag, true, 'Deletes the tags that the remote does not have.'),
  depth: optional(integer, 'Fetches only so many commits. `rev` cannot then be a commit.'),
  refspec_branch: defaulted(word, '*', 'A pattern for the branches to fetch.'),
  refspec_tag: defaulted(word, '*', 'A pattern for the tags to fetch.'),
}

export type Latest = Args<typeof LATEST_PARAMS>
