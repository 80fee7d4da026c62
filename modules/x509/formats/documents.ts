// Reads and writes certificates, requests and revocation lists.
import type { KeyObject } from 'node:crypto'
import { CertificationRequest } from '@peculiar/asn1-csr'
import { Certificate, CertificateList, type Extension, Extensions, type Name } from '@peculiar/asn1-x509'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import {
  bytesOf,
  childrenOf,
  decode,
  encode,
  integer,
  oid,
  oidOf,
  sequence,
  setOf,
  tagged,
  toSerial,
  tryDecode,
  tryParse,
  verbatim,
} from './der.ts'
import { encodePrivateKey, fromKeyInfo, isSameKey } from './keys.ts'
import { formatName } from './names.ts'
import { derIn, isPem, pemEntries, toPem } from './pem.ts'
import { isPkcs12, readPkcs12, writePkcs12 } from './pkcs12.ts'
import type { Signed } from './signatures.ts'

export const CERTIFICATE_ENCODINGS = ['pem', 'der', 'pkcs7_pem', 'pkcs7_der', 'pkcs12'] as const
export type CertificateEncoding = (typeof CERTIFICATE_ENCODINGS)[number]
export type PlainEncoding = 'pem' | 'der'

export const EXTENSION_REQUEST = '1.2.840.113549.1.9.14'
const PKCS7 = { data: '1.2.840.113549.1.7.1', signedData: '1.2.840.113549.1.7.2' }

export interface Request extends Signed {
  /** Counted from 1. */
  readonly version: number
  readonly subject: Name
  readonly publicKey: KeyObject
  readonly extensions: readonly Extension[]
}

export interface IssuedCertificate extends Request {
  readonly serial: bigint
  readonly issuer: Name
  readonly notBefore: Date
  readonly notAfter: Date
}

export interface Revocation {
  readonly serial: bigint
  readonly date: Date
  readonly extensions: readonly Extension[]
}

export interface RevocationList extends Signed {
  readonly issuer: Name
  readonly lastUpdate: Date
  readonly nextUpdate: Date | undefined
  readonly revocations: readonly Revocation[]
  readonly extensions: readonly Extension[]
}

/** What a certificate's file holds. */
export interface Bundle {
  readonly certificate: IssuedCertificate
  readonly chain: readonly IssuedCertificate[]
  readonly encoding: CertificateEncoding
  readonly friendlyName?: string
}

export function decodeCertificate(der: Buffer): IssuedCertificate | undefined {
  const parsed = tryDecode(der, Certificate)
  if (parsed?.tbsCertificateRaw === undefined) return undefined
  const { version, serialNumber, subject, issuer, validity, subjectPublicKeyInfo, extensions } = parsed.tbsCertificate
  return {
    der,
    signedBytes: parsed.tbsCertificateRaw,
    algorithm: parsed.signatureAlgorithm.algorithm,
    signature: parsed.signatureValue,
    version: version + 1,
    serial: toSerial(serialNumber),
    subject,
    issuer,
    notBefore: validity.notBefore.getTime(),
    notAfter: validity.notAfter.getTime(),
    publicKey: fromKeyInfo(subjectPublicKeyInfo),
    extensions: [...(extensions ?? [])],
  }
}

export function parseRequest(data: Buffer): Request | undefined {
  const der = derIn(data, /CERTIFICATE REQUEST$/)
  const parsed = der && tryDecode(der, CertificationRequest)
  if (der === undefined || parsed?.certificationRequestInfoRaw === undefined) return undefined
  const { version, subject, subjectPKInfo, attributes } = parsed.certificationRequestInfo
  const requested = attributes?.find(({ type }) => type === EXTENSION_REQUEST)?.values[0]
  return {
    der,
    signedBytes: parsed.certificationRequestInfoRaw,
    algorithm: parsed.signatureAlgorithm.algorithm,
    signature: parsed.signature,
    version: version + 1,
    subject,
    publicKey: fromKeyInfo(subjectPKInfo),
    extensions: requested === undefined ? [] : [...decode(requested, Extensions)],
  }
}

export function parseRevocationList(data: Buffer): RevocationList | undefined {
  const der = derIn(data, /^X509 CRL$/)
  const parsed = der && tryDecode(der, CertificateList)
  if (der === undefined || parsed?.tbsCertListRaw === undefined) return undefined
  const { issuer, thisUpdate, nextUpdate, revokedCertificates = [], crlExtensions = [] } = parsed.tbsCertList
  return {
    der,
    signedBytes: parsed.tbsCertListRaw,
    algorithm: parsed.signatureAlgorithm.algorithm,
    signature: parsed.signature,
    issuer,
    lastUpdate: thisUpdate.getTime(),
    nextUpdate: nextUpdate?.getTime(),
    revocations: revokedCertificates.map((entry) => ({
      serial: toSerial(entry.userCertificate),
      date: entry.revocationDate.getTime(),
      extensions: entry.crlEntryExtensions ?? [],
    })),
    extensions: crlExtensions,
  }
}

/** `locked` is PKCS #12 under another passphrase, and undefined is data that holds no certificate. */
export function parseBundle(data: Buffer, passphrase = ''): Bundle | 'locked' | undefined {
  if (isPem(data)) {
    const entries = pemEntries(data)
    const pkcs7 = entries.find(({ label }) => label === 'PKCS7')
    if (pkcs7 !== undefined) return parsePkcs7(pkcs7.der, 'pkcs7_pem')
    const ders = entries.filter(({ label }) => label.endsWith('CERTIFICATE')).map(({ der }) => der)
    return bundleOf(ders.map(decodeCertificate), 'pem')
  }
  if (!isPkcs12(data)) return parsePkcs7(data, 'pkcs7_der') ?? bundleOf([decodeCertificate(data)], 'der')
  const contents = readPkcs12(data, passphrase)
  if (contents === undefined) return 'locked'
  const bundle = bundleOf(contents.certificates.map(decodeCertificate), 'pkcs12')
  return bundle && { ...bundle, friendlyName: contents.friendlyName }
}

function bundleOf(all: readonly (IssuedCertificate | undefined)[], encoding: CertificateEncoding): Bundle | undefined {
  const [certificate, ...chain] = all
  return certificate && { certificate, chain: chain.filter((each) => each !== undefined), encoding }
}

/** PKCS #7 keeps no order. The holder's own is taken to be one that issued no other, and has the most issuers there. */
function parsePkcs7(der: Buffer, encoding: CertificateEncoding): Bundle | undefined {
  const [type, content] = childrenOf(tryParse(der))
  if (oidOf(type) !== PKCS7.signedData) return undefined
  const all = childrenOf(childrenOf(childrenOf(content)[0])[3]).flatMap(
    (node) => decodeCertificate(bytesOf(node)) ?? [],
  )
  const bySubject = new Map(all.map((each) => [formatName(each.subject), each]))
  const depths = new Map(
    all.map((certificate) => {
      const path = new Set([certificate])
      for (const { issuer } of path) path.add(bySubject.get(formatName(issuer)) ?? certificate)
      return [certificate, path.size]
    }),
  )
  return bundleOf(
    all.toSorted((a, b) => (depths.get(b) ?? 0) - (depths.get(a) ?? 0)),
    encoding,
  )
}

/** What PKCS #12 needs beside the certificates. */
export interface Pkcs12Options {
  readonly privateKey?: KeyObject
  readonly passphrase?: string
  readonly compatible?: boolean
}

/** Throws if the encoding cannot hold this much, or needs a private key for `publicKey`. */
export function checkEncoding(
  { encoding, chain }: Pick<Bundle, 'encoding' | 'chain'>,
  publicKey: KeyObject,
  privateKey: KeyObject | undefined,
): void {
  if (encoding === 'der' && chain.length > 0) throw new BrineError('invalid', 'DER cannot hold a chain of certificates')
  if (encoding === 'pkcs12' && !(privateKey && isSameKey(privateKey, publicKey)))
    throw new BrineError('invalid', "the encoding pkcs12 needs the certificate's own private_key")
}

export function encodeBundle(bundle: Bundle, { privateKey, passphrase, compatible }: Pkcs12Options = {}): Buffer {
  const { certificate, chain, encoding, friendlyName } = bundle
  checkEncoding(bundle, certificate.publicKey, privateKey)
  const certificates = [certificate, ...chain].map(({ der }) => der)
  if (encoding === 'der') return certificate.der
  if (encoding === 'pem') return Buffer.from(certificates.map((der) => toPem('CERTIFICATE', der)).join('\n'))
  if (encoding === 'pkcs12' && privateKey !== undefined)
    return writePkcs12({ key: encodePrivateKey(privateKey, 'der'), certificates, friendlyName }, passphrase, compatible)
  const listed = tagged(0, ...certificates.toSorted(Buffer.compare).map(verbatim))
  const signedData = sequence(integer(1), setOf(), sequence(oid(PKCS7.data)), listed, setOf())
  const der = encode(sequence(oid(PKCS7.signedData), tagged(0, signedData)))
  return encoding === 'pkcs7_der' ? der : toPem('PKCS7', der)
}

export function encodeRequest(der: Buffer, encoding: PlainEncoding): Buffer {
  return encoding === 'der' ? der : toPem('CERTIFICATE REQUEST', der)
}

export function encodeRevocationList(der: Buffer, encoding: PlainEncoding): Buffer {
  return encoding === 'der' ? der : toPem('X509 CRL', der)
}
