import { BrineError } from '../base/errors/brine-error.ts'
import { defaulted, type Params } from '../data/params/params.ts'
import { flag, integer, oneOf, refine } from '../data/params/types.ts'
import { isTruthy } from '../data/values/compare.ts'
import { port, positive, zeroOrMore } from './common-options.ts'
import { type ConfigFiles, subjectOf } from './config-files.ts'
import type { ConfigFault } from './faults.ts'

/** Salt's files may say less than 2, but no older version is served. */
const protocolVersion = refine(integer, 'at most 3', (version) => (version <= 3 ? Math.max(version, 2) : undefined))

/** A master's options for serving stock Salt minions. */
export const SALT_MINION_OPTIONS = {
  salt_minions: defaulted(flag, false, 'Also serve stock Salt minions, on the two ports below.'),
  salt_publish_port: defaulted(port, 4505, 'The port that Salt minions get their jobs from.'),
  salt_ret_port: defaulted(port, 4506, 'The port that Salt minions send their requests to: their `master_port`.'),
  minimum_auth_version: defaulted(
    protocolVersion,
    3,
    "The oldest version of Salt's protocol that is served, 2 or 3. Minions of version 2 can pose as each other.",
  ),
  master_sign_pubkey: defaulted(
    flag,
    false,
    "Send Salt minions a signature of the master's key, made with the signing key that was imported from Salt.",
  ),
  master_use_pubkey_signature: defaulted(flag, false, 'Send the signature that was imported from Salt instead.'),
  sign_pub_messages: defaulted(flag, true, 'Sign each job for a Salt minion, which checks that if it sets the same.'),
  publish_signing_algorithm: defaulted(
    oneOf('PKCS1v15-SHA1', 'PKCS1v15-SHA224'),
    'PKCS1v15-SHA1',
    'How they are signed. Hosts in FIPS mode need SHA-224.',
  ),
  request_server_ttl: defaulted(
    zeroOrMore,
    0,
    "The greatest age in seconds of a Salt minion's request, by the minion's clock; 0 means no limit.",
  ),
  gather_job_timeout: defaulted(
    positive,
    10,
    'Seconds after which a Salt minion is asked whether it is still running a job. One that is missing for three times as long counts as lost.',
  ),
} satisfies Params

/** Where a master would otherwise start, and then not serve Salt minions as its files say. */
export function saltMinionFaults(files: ConfigFiles): ConfigFault[] {
  const { settings } = files
  const fault = (option: string, reason: string): ConfigFault => ({
    option,
    error: new BrineError('unsupported', subjectOf(files, option) + reason),
  })
  if (flag.read(settings.get('salt_minions') ?? false) !== true) {
    const signs = flag.read(settings.get('master_sign_pubkey') ?? false) === true
    return signs ? [fault('master_sign_pubkey', " needs 'salt_minions: True'")] : []
  }
  const onlyZeroMq = ": Salt's TCP and WebSocket transports are not supported. Salt minions need 'transport: zeromq'"
  return [
    ...((settings.get('transport') ?? 'zeromq') === 'zeromq' ? [] : [fault('transport', onlyZeroMq)]),
    ...(isTruthy(settings.get('transport_opts')) ? [fault('transport_opts', onlyZeroMq)] : []),
  ]
}
