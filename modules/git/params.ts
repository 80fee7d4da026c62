import { isAbsolute, resolve } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../shared/data/params/params.ts'
import { oneOrMore, refine, text } from '../../shared/data/params/types.ts'
import { accountName } from '../accounts/users/params.ts'
import { line, word } from '../api/argument-types.ts'

export const operand = refine(line, 'text that does not start with a dash', (value) =>
  /^(-|$)/.test(value) ? undefined : value,
)

export const absolutePath = refine(line, 'an absolute path', (path) => (isAbsolute(path) ? resolve(path) : undefined))

export const AS_USER = {
  user: optional(accountName, 'Runs git as this user.'),
  password: optional(text, 'Has no effect on Linux.'),
}

export const ACCESS_PARAMS = {
  ...AS_USER,
  identity: defaulted(oneOrMore(line), [], 'Private keys for SSH, without a passphrase: paths or `salt://` URLs.'),
  https_user: optional(line, 'The user name for HTTPS.'),
  https_pass: optional(line, 'The password for HTTPS.'),
}

export const REMOTE_PARAM = defaulted(word, 'origin', 'The name of the remote.')

export type Access = Partial<Args<typeof ACCESS_PARAMS>>

export const UNSUPPORTED = ['output_encoding']

/** Whose settings: a repository's, or with `global` a user's. */
export function configCall(repository: string | undefined, { user, global }: { user?: string; global: boolean }) {
  if (!global && repository === undefined) throw new BrineError('invalid', "Name the repository, or set 'global'")
  return { user, cwd: global ? undefined : repository }
}
