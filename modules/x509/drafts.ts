// Certificates and requests as the arguments describe them, before they are signed. A state compares these with its file.
import { type KeyObject, randomBytes } from 'node:crypto'
import { Attributes, CertificationRequestInfo } from '@peculiar/asn1-csr'
import {
  Attribute,
  type Extension,
  Extensions,
  type Name,
  TBSCertificate,
  Validity,
  Version,
} from '@peculiar/asn1-x509'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { isBlank, withoutBlanks } from '../../shared/data/params/blanks.ts'
import type { Args, Params } from '../../shared/data/params/params.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { buildExtensions, CERTIFICATE_KINDS, REQUEST_KINDS } from './extensions/extensions.ts'
import { encode, fromSerial, toArrayBuffer } from './formats/der.ts'
import { EXTENSION_REQUEST, type IssuedCertificate, type Request } from './formats/documents.ts'
import { isSameKey, publicOf, toKeyInfo } from './formats/keys.ts'
import { toName } from './formats/names.ts'
import { signWith } from './formats/signatures.ts'
import { daysFromNow, parseTime } from './formats/times.ts'
import type { Input, Inputs } from './inputs.ts'
import { ISSUE_PARAMS, REQUEST_PARAMS, serialNumber, withCurrentNames } from './params.ts'

export interface RequestDraft {
  readonly subject: Name
  readonly publicKey: KeyObject
  readonly extensions: readonly Extension[]
  readonly digest: string
}

export interface CertificateDraft extends RequestDraft {
  readonly args: Args<typeof ISSUE_PARAMS>
  readonly serial: bigint
  readonly issuer: Name
  readonly notBefore: Date
  readonly notAfter: Date
  /** The public key that its signature must have been made with. */
  readonly issuerKey: KeyObject
  /** Missing where another minion signs. */
  readonly signingKey?: KeyObject
  /** The other half of `publicKey`, if it was given. */
  readonly privateKey?: KeyObject
  readonly request?: Request
}

interface DraftOptions {
  /** Another minion has the key that signs. */
  readonly isRemote?: boolean
  /** The serial number, if the settings give none. A certificate that signs itself may repeat it in an extension. */
  readonly serial?: bigint
}

/** A policy may hold more than these, such as `minions`. */
function readSettings<P extends Params>(params: P, settings: Dict): Args<P> {
  const signature = { name: 'x509', params }
  return bind(signature, [], withoutBlanks(signature, settings), () => {})
}

function subjectIn(settings: Dict): Name {
  const whole = settings.get('subject') ?? ''
  if (isBlank(whole)) return toName(settings)
  return toName(whole instanceof Dict ? withCurrentNames(whole) : whole)
}

/** The key and the certificate that sign, which must belong together. */
export function readSigner(
  inputs: Inputs,
  key: Input,
  passphrase: string | undefined,
  certificate?: IssuedCertificate,
) {
  const signingKey = inputs.privateKey(key, passphrase, 'signing_private_key')
  if (certificate !== undefined && !isSameKey(signingKey, certificate.publicKey))
    throw new BrineError('invalid', "Signing private key does not match the certificate's public key in signing_cert")
  return signingKey
}

export function draftCertificate(settings: Dict, inputs: Inputs, options: DraftOptions = {}): CertificateDraft {
  const args = readSettings(ISSUE_PARAMS, settings)
  const authority = args.signing_cert === undefined ? undefined : inputs.certificate(args.signing_cert, 'signing_cert')
  const signingKey =
    options.isRemote || args.signing_private_key === undefined
      ? undefined
      : readSigner(inputs, args.signing_private_key, args.signing_private_key_passphrase, authority)
  const issuerKey = signingKey ? publicOf(signingKey) : options.isRemote ? authority?.publicKey : undefined
  if (issuerKey === undefined)
    throw new BrineError(
      'invalid',
      options.isRemote
        ? 'the signing policy has no signing_cert'
        : 'a certificate needs signing_private_key, or ca_server',
    )

  const request = args.csr === undefined ? undefined : inputs.request(args.csr, 'csr')
  const { publicKey, privateKey } = authority
    ? certifiedKey(args, request, inputs)
    : { publicKey: issuerKey, privateKey: signingKey }
  const subject = subjectIn(settings)
  const serial = serialNumber.read(args.serial_number ?? 0) ?? options.serial ?? randomSerial()
  const signer = authority ?? { publicKey, issuer: subject, serial, extensions: [] }
  const stated = buildExtensions(CERTIFICATE_KINDS, settings, { subjectKey: publicKey, signer })
  const open = Object.entries(REQUEST_KINDS).flatMap(([name, { id }]) => (settings.has(name) ? [] : [id]))
  const requested = open.flatMap((id) => request?.extensions.find(({ extnID }) => extnID === id) ?? [])

  const notBefore = parseTime(args.not_before ?? '') ?? new Date()
  const notAfter = parseTime(args.not_after ?? '') ?? daysFromNow(args.days_valid)
  if (notAfter < notBefore) throw new BrineError('invalid', 'the certificate would expire before it becomes valid')
  return {
    args,
    digest: args.digest,
    serial,
    subject,
    issuer: authority?.subject ?? subject,
    notBefore,
    notAfter,
    publicKey,
    privateKey,
    issuerKey,
    signingKey,
    request,
    extensions: [...stated, ...requested],
  }
}

function certifiedKey(args: Args<typeof ISSUE_PARAMS>, request: Request | undefined, inputs: Inputs) {
  if (args.private_key !== undefined) {
    const privateKey = inputs.privateKey(args.private_key, args.private_key_passphrase, 'private_key')
    return { publicKey: publicOf(privateKey), privateKey }
  }
  const publicKey =
    args.public_key === undefined
      ? request?.publicKey
      : inputs.publicKey(args.public_key, args.public_key_passphrase, 'public_key')
  if (publicKey === undefined)
    throw new BrineError('invalid', 'a certificate that does not sign itself needs private_key, public_key or csr')
  return { publicKey, privateKey: undefined }
}

/** Positive, and within the 20 bytes that RFC 5280 allows. */
function randomSerial(): bigint {
  return BigInt(`0x${randomBytes(20).toString('hex')}`) >> 1n
}

export function signCertificate(draft: CertificateDraft, signingKey: KeyObject): Buffer {
  const { serial, subject, issuer, notBefore, notAfter, publicKey, extensions, digest } = draft
  return signWith(
    signingKey,
    digest,
    (signature) =>
      new TBSCertificate({
        version: Version.v3,
        serialNumber: fromSerial(serial),
        signature,
        issuer,
        validity: new Validity({ notBefore, notAfter }),
        subject,
        subjectPublicKeyInfo: toKeyInfo(publicKey),
        extensions: extensions.length === 0 ? undefined : new Extensions([...extensions]),
      }),
  )
}

export function draftRequest(settings: Dict, inputs: Inputs): RequestDraft & { readonly privateKey: KeyObject } {
  const { private_key, private_key_passphrase, digest } = readSettings(REQUEST_PARAMS, settings)
  const privateKey = inputs.privateKey(private_key, private_key_passphrase, 'private_key')
  const publicKey = publicOf(privateKey)
  const extensions = buildExtensions(REQUEST_KINDS, settings, { subjectKey: publicKey })
  return { subject: subjectIn(settings), publicKey, privateKey, extensions, digest }
}

export function signRequest({ subject, privateKey, extensions, digest }: ReturnType<typeof draftRequest>): Buffer {
  const values = [toArrayBuffer(encode(new Extensions([...extensions])))]
  const attributes = new Attributes(extensions.length === 0 ? [] : [new Attribute({ type: EXTENSION_REQUEST, values })])
  const subjectPKInfo = toKeyInfo(privateKey)
  return signWith(privateKey, digest, () => new CertificationRequestInfo({ subject, subjectPKInfo, attributes }))
}
