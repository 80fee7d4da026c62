// The arguments that the functions and the states share, and the older names that trees still pass.
import { didYouMean } from '../../shared/base/errors/suggest.ts'
import {
  type Args,
  defaulted,
  keywords,
  optional,
  type Param,
  type Params,
  required,
} from '../../shared/data/params/params.ts'
import {
  anything,
  dict,
  flag,
  integer,
  listOf,
  oneOf,
  oneOrMore,
  refine,
  text,
  type ValueType,
} from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { isInt, type Value } from '../../shared/data/values/value.ts'
import { CERTIFICATE_KINDS, REQUEST_KINDS } from './extensions/extensions.ts'
import { CERTIFICATE_ENCODINGS } from './formats/documents.ts'
import { KEY_ALGORITHMS, KEY_ENCODINGS } from './formats/keys.ts'
import { NAME_ATTRIBUTES } from './formats/names.ts'
import { DIGESTS } from './formats/signatures.ts'
import { parseTime, time } from './formats/times.ts'
import { input } from './inputs.ts'

const RENAMED = new Map(
  Object.entries({
    algorithm: 'digest',
    countryName: 'C',
    stateOrProvinceName: 'ST',
    localityName: 'L',
    organizationName: 'O',
    organizationUnitName: 'OU',
    organizationalUnitName: 'OU',
    commonName: 'CN',
    Email: 'MAIL',
    emailAddress: 'MAIL',
    surname: 'SN',
    givenName: 'GN',
    serialNumber: 'SERIALNUMBER',
    'X509v3 Basic Constraints': 'basicConstraints',
    'X509v3 Key Usage': 'keyUsage',
    'X509v3 Extended Key Usage': 'extendedKeyUsage',
    'X509v3 Subject Key Identifier': 'subjectKeyIdentifier',
    'X509v3 Authority Key Identifier': 'authorityKeyIdentifier',
    'X509v3 Issuer Alternative Name': 'issuerAltName',
    issuserAltName: 'issuerAltName',
    'Authority Information Access': 'authorityInfoAccess',
    'X509v3 Subject Alternative Name': 'subjectAltName',
    'X509v3 CRL Distribution Points': 'crlDistributionPoints',
    'X509v3 Certificate Policies': 'certificatePolicies',
    'X509v3 Policy Constraints': 'policyConstraints',
    'X509v3 Inhibit Any Policy': 'inhibitAnyPolicy',
    'X509v3 Name Constraints': 'nameConstraints',
    'OCSP No Check': 'noCheck',
    'TLS Feature': 'tlsfeature',
    'Netscape Comment': 'nsComment',
    'Netscape Certificate Type': 'nsCertType',
  }),
)
/** The first version of the module had these, and they no longer mean anything. */
const OBSOLETE = ['text', 'version', 'serial_bits', 'verbose', 'cipher']

const MAX_DAYS = 2_900_000

export const days = refine(integer, 'a number of days', (count) =>
  count >= 0 && count <= MAX_DAYS ? count : undefined,
)

export const serialNumber: ValueType<bigint> = {
  label: 'a positive number of up to 159 bits, or its hex digits',
  read(value) {
    const digits = value instanceof Uint8Array ? Buffer.from(value).toString('hex') : str(value).replaceAll(':', '')
    const serial = isInt(value) ? BigInt(value) : /^[\da-f]+$/i.test(digits) ? BigInt(`0x${digits}`) : 0n
    return serial > 0n && serial < 2n ** 159n ? serial : undefined
  },
}

/** These keep a value as it was written, since it may have to be sent to the minion that signs. */
const writtenTime = refine(text, time.label, (written) => parseTime(written) && written)
const writtenSerial = refine(anything, serialNumber.label, (value) => (serialNumber.read(value) ? value : undefined))

const digest = refine(text, `one of ${DIGESTS.join(', ')}`, (name) =>
  DIGESTS.find((each) => each === name.toLowerCase()),
)
export const DIGEST = defaulted(digest, 'sha256', 'The hash of the signature. Ed25519 and Ed448 have their own.')
export const PLAIN_ENCODING = defaulted(oneOf('pem', 'der'), 'pem', 'How it is written.')
export const OLDER = keywords('Older names, such as `algorithm`, `commonName` and `X509v3 Key Usage`.')
export const OBSOLETE_PARAM = optional(anything, 'Has no effect.')

function paramsFor(names: object, type: ValueType<Value>, doc: string): Record<string, Param<Value | undefined>> {
  return Object.fromEntries(Object.keys(names).map((name) => [name, optional(type, doc)]))
}

const SUBJECT_PARAMS = {
  subject: optional(anything, 'The whole subject: an RFC 4514 string, a list of its parts, or a dict of attributes.'),
  ...paramsFor(NAME_ATTRIBUTES, text, 'An attribute of the subject, unless `subject` is given.'),
}
const EXTENSION_DOC = "The extension, as in OpenSSL's configuration, or as a list or dict."

/** What a certificate says. A signing policy may set any of it. */
export const CONTENT_PARAMS = {
  digest: DIGEST,
  serial_number: optional(writtenSerial, 'Random by default.'),
  not_before: optional(writtenTime, 'When it becomes valid. Now by default.'),
  not_after: optional(writtenTime, 'When it expires, in the place of `days_valid`.'),
  days_valid: defaulted(days, 365, 'For how long it is valid.'),
  ...SUBJECT_PARAMS,
  ...paramsFor(CERTIFICATE_KINDS, anything, EXTENSION_DOC),
}

/** All that goes into making a certificate. */
export const ISSUE_PARAMS = {
  signing_private_key: optional(input, 'The key that signs. Without `signing_cert`, it signs its own certificate.'),
  signing_private_key_passphrase: optional(text, 'Its passphrase.'),
  signing_cert: optional(input, 'The certificate of the key that signs.'),
  private_key: optional(input, 'The key that is certified. Only its public half is ever sent anywhere.'),
  private_key_passphrase: optional(text, 'Its passphrase.'),
  public_key: optional(input, 'The same, as a public key, or as anything that holds one.'),
  public_key_passphrase: optional(text, 'The passphrase, if `public_key` is a private key.'),
  csr: optional(input, 'A request, which gives the key and any extensions that are not given here.'),
  copypath: optional(text, 'A folder on the signer that gets a copy of each certificate, as `SERIAL.crt`.'),
  prepend_cn: defaulted(flag, false, 'Names that copy `CN-SERIAL.crt`.'),
  ...CONTENT_PARAMS,
}

export const PKCS12_COMPAT = defaulted(flag, false, 'Encrypts PKCS #12 with Triple DES and SHA-1, for old readers.')

export const CERTIFICATE_PARAMS = {
  ca_server: optional(text, 'The minion that signs, through a peer call. It needs `signing_policy`.'),
  signing_policy: optional(text, "One of the signer's `x509_signing_policies`. What it sets overrides the arguments."),
  encoding: defaulted(oneOf(...CERTIFICATE_ENCODINGS), 'pem', 'How it is written. `pkcs12` includes the private key.'),
  append_certs: optional(oneOrMore(input), 'Certificates to put after it, such as its chain.'),
  pkcs12_passphrase: optional(text, 'Encrypts the PKCS #12.'),
  pkcs12_encryption_compat: PKCS12_COMPAT,
  pkcs12_friendlyname: optional(text, 'The name of the certificate and key in the PKCS #12.'),
}

export const REQUEST_PARAMS = {
  private_key: required(input, 'The key that the request is for.'),
  private_key_passphrase: optional(text, 'Its passphrase.'),
  digest: DIGEST,
  ...SUBJECT_PARAMS,
  ...paramsFor(REQUEST_KINDS, anything, EXTENSION_DOC),
}

export const KEY_PARAMS = {
  algo: defaulted(oneOf(...KEY_ALGORITHMS), 'rsa', 'The kind of key.'),
  keysize: optional(integer, 'In bits. 2048 by default for RSA, and 256 for EC, which also has 384 and 521.'),
  passphrase: optional(text, 'Encrypts the key.'),
  encoding: defaulted(oneOf(...KEY_ENCODINGS), 'pem', 'How it is written.'),
  pkcs12_encryption_compat: PKCS12_COMPAT,
}

export const OLDER_KEY_PARAMS = {
  bits: optional(integer, 'An older name for `keysize`.'),
  cipher: OBSOLETE_PARAM,
  verbose: OBSOLETE_PARAM,
  text: OBSOLETE_PARAM,
}

export const LIST_PARAMS = {
  signing_private_key: required(input, 'The key that signs.'),
  revoked: required(
    listOf(dict),
    'Each has `certificate`, or `serial_number` and optionally `not_after`; and may have `revocation_date` and `extensions`.',
  ),
  signing_cert: required(input, 'The certificate of the key that signs.'),
  signing_private_key_passphrase: optional(text, "The key's passphrase."),
  include_expired: defaulted(flag, false, 'Also lists certificates that have expired.'),
  days_valid: defaulted(days, 100, 'The time until the next update.'),
  digest: DIGEST,
  encoding: PLAIN_ENCODING,
  extensions: optional(dict, 'The extensions of the list, by name. A `cRLNumber` of `auto` counts up.'),
}

export function withCurrentNames(settings: Dict): Dict {
  return new Dict(Array.from(settings, ([name, value]) => [RENAMED.get(str(name)) ?? name, value]))
}

/** The arguments that are among `params`, whether they were given by today's names or by older ones. */
export function settingsOf(
  params: Params,
  args: Args<Params> & { readonly kwargs: Dict },
  warn: (message: string) => void,
): Dict {
  const settings = Dict.of(
    Object.fromEntries(Object.keys(params).map((name) => [name, args[name] as Value | undefined])),
  )
  for (const [key, value] of withCurrentNames(args.kwargs)) {
    const name = str(key)
    if (value === null || OBSOLETE.includes(name) || name.startsWith('__')) continue
    if (Object.hasOwn(params, name)) settings.set(name, value)
    else warn(`The argument '${name}' has no effect.${didYouMean(name, Object.keys(params))}`)
  }
  return settings
}
