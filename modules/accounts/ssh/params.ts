import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { integer, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { word } from '../../api/argument-types.ts'
import { keyType } from './public-key.ts'

export const KEY_DETAILS = {
  enc: defaulted(keyType, 'ssh-rsa', 'The type of a key that is given without one.'),
  comment: defaulted(text, '', 'The comment of a key that is given without one.'),
  options: defaulted(oneOrMore(text), [], 'The options of a key that is given without any, such as `no-pty`.'),
}

export const KEY_FILE_PARAM = defaulted(
  text,
  '.ssh/authorized_keys',
  "The file, from the user's home. It may hold %u and %h.",
)

export function keyDefaults({ enc, comment, options }: Args<typeof KEY_DETAILS>) {
  return { enc, comment: comment.trimEnd(), options: options.join(',') }
}

/** ssh-keyscan would take a comma for a list of hosts, and a slash for a whole network. */
export const hostName = refine(word, 'the name or address of a host', (name) =>
  /^[#@|]|[,/*?]/.test(name) ? undefined : name,
)

export const HOSTS_FILE_PARAM = optional(
  text,
  'The file. By default .ssh/known_hosts, or without a user /etc/ssh/ssh_known_hosts.',
)
export const PORT_PARAM = optional(integer, 'The port of the server, if not 22.')
export const TIMEOUT_PARAM = defaulted(integer, 5, 'How many seconds to wait for the server.')
