import { hash, type KeyObject } from 'node:crypto'
import type { Name } from '@peculiar/asn1-x509'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { number, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { describeExtensions } from '../extensions/extensions.ts'
import { colonHex } from '../formats/der.ts'
import { type IssuedCertificate, parseBundle } from '../formats/documents.ts'
import { isSameKey, keyIdentifier, publicDer, sizeOf } from '../formats/keys.ts'
import { attributesOf, formatName, nameHash } from '../formats/names.ts'
import { toPem } from '../formats/pem.ts'
import { algorithmName, isSignedBy } from '../formats/signatures.ts'
import { daysFromNow, formatTime } from '../formats/times.ts'
import { type Input, input } from '../inputs.ts'
import { OBSOLETE_PARAM } from '../params.ts'
import { eachFile, GLOB_PATH, inputsOf } from './io.ts'

const CERTIFICATE = required(input, 'The certificate.')
const PRIVATE_KEY = required(input, 'The private key.')
const PASSPHRASE = optional(text, 'The passphrase of the key.')
const ANY_KEY = 'A public or private key, a certificate or a request.'

const publicPem = (key: KeyObject): string => String(toPem('PUBLIC KEY', publicDer(key)))

function describeKey(key: KeyObject) {
  return { key_size: sizeOf(key) ?? null, key_type: key.asymmetricKeyType ?? null }
}

function describeName(role: 'subject' | 'issuer', name: Name) {
  return { [role]: attributesOf(name), [`${role}_hash`]: nameHash(name), [`${role}_str`]: formatName(name) }
}

function describeCertificate(certificate: IssuedCertificate): Plain {
  const fingerprint = (digest: string): string => colonHex(hash(digest, certificate.der, 'buffer'))
  return {
    version: certificate.version,
    ...describeKey(certificate.publicKey),
    serial_number: colonHex(certificate.serial),
    fingerprints: { sha1: fingerprint('sha1'), sha256: fingerprint('sha256'), md5: fingerprint('md5') },
    ...describeName('subject', certificate.subject),
    ...describeName('issuer', certificate.issuer),
    not_before: formatTime(certificate.notBefore),
    not_after: formatTime(certificate.notAfter),
    public_key: publicPem(certificate.publicKey),
    extensions: describeExtensions(certificate.extensions),
    signature_algorithm: algorithmName(certificate),
  }
}

export const readCertificate = defineFunction({
  name: 'x509.read_certificate',
  summary: 'Give what a certificate says.',
  params: { certificate: CERTIFICATE },
  examples: ['brine-call x509.read_certificate /etc/pki/www.crt'],
  effect: 'reads',
  run: ({ certificate }, context) => describeCertificate(inputsOf(context).certificate(certificate, 'certificate')),
})

export const readCertificates = defineFunction({
  name: 'x509.read_certificates',
  summary: 'Give what the certificate says in each file that has one, by path.',
  params: { glob_path: GLOB_PATH },
  effect: 'reads',
  run: ({ glob_path }, context) =>
    eachFile(glob_path, context, (data) => {
      const bundle = parseBundle(data)
      return typeof bundle === 'object' ? describeCertificate(bundle.certificate) : undefined
    }),
})

export const readCsr = defineFunction({
  name: 'x509.read_csr',
  summary: 'Give what a certificate signing request says.',
  params: { csr: required(input, 'The request.') },
  effect: 'reads',
  run({ csr }, context) {
    const { publicKey, subject, extensions } = inputsOf(context).request(csr, 'csr')
    return {
      ...describeKey(publicKey),
      ...describeName('subject', subject),
      public_key_hash: colonHex(keyIdentifier(publicKey)),
      extensions: describeExtensions(extensions),
    }
  },
})

export const readCrl = defineFunction({
  name: 'x509.read_crl',
  summary: 'Give what a certificate revocation list says.',
  params: { crl: required(input, 'The list.') },
  effect: 'reads',
  run({ crl }, context) {
    const list = inputsOf(context).revocationList(crl, 'crl')
    const revoked = list.revocations.map(({ serial, date, extensions }): [string, Plain] => [
      colonHex(serial).replaceAll(':', ''),
      { revocation_date: formatTime(date), extensions: describeExtensions(extensions) },
    ])
    return {
      issuer: attributesOf(list.issuer),
      last_update: formatTime(list.lastUpdate),
      next_update: list.nextUpdate ? formatTime(list.nextUpdate) : null,
      revoked_certificates: new Map(revoked),
      extensions: describeExtensions(list.extensions),
      signature_algorithm: algorithmName(list),
    }
  },
})

function expiry(given: Input, days: number, context: Context) {
  const inputs = inputsOf(context)
  const { subject, notAfter } = inputs.certificate(given, 'certificate')
  const about = { path: inputs.isFile(given) ? given : undefined, cn: attributesOf(subject).CN }
  return { about, isDue: notAfter <= daysFromNow(days) }
}

export const expires = defineFunction({
  name: 'x509.expires',
  summary: 'Say whether a certificate will have expired in so many days.',
  params: { certificate: CERTIFICATE, days: defaulted(number, 0, 'Days from now.') },
  effect: 'reads',
  run: ({ certificate, days }, context) => expiry(certificate, days, context).isDue,
})

export const expired = defineFunction({
  name: 'x509.expired',
  summary: 'Say whether a certificate has expired, with its path and common name.',
  params: { certificate: CERTIFICATE },
  effect: 'reads',
  run({ certificate }, context) {
    const { about, isDue } = expiry(certificate, 0, context)
    return { ...about, expired: isDue }
  },
})

export const willExpire = defineFunction({
  name: 'x509.will_expire',
  summary: 'Say whether a certificate will have expired in so many days, with its path and common name.',
  params: { certificate: CERTIFICATE, days: required(number, 'Days from now.') },
  effect: 'reads',
  run({ certificate, days }, context) {
    const { about, isDue } = expiry(certificate, days, context)
    return { check_days: days, ...about, will_expire: isDue }
  },
})

export const getPublicKey = defineFunction({
  name: 'x509.get_public_key',
  summary: 'Give a public key as PEM.',
  params: { key: required(input, ANY_KEY), passphrase: PASSPHRASE, asObj: OBSOLETE_PARAM },
  effect: 'reads',
  run: ({ key, passphrase }, context) => publicPem(inputsOf(context).publicKey(key, passphrase, 'key')),
})

export const getPrivateKeySize = defineFunction({
  name: 'x509.get_private_key_size',
  summary: 'Give the size of a private key in bits, or None for Ed25519 and Ed448.',
  params: { private_key: PRIVATE_KEY, passphrase: PASSPHRASE },
  effect: 'reads',
  run: ({ private_key, passphrase }, context) =>
    sizeOf(inputsOf(context).privateKey(private_key, passphrase, 'private_key')) ?? null,
})

export const verifyPrivateKey = defineFunction({
  name: 'x509.verify_private_key',
  summary: 'Say whether a private key belongs to a public one.',
  params: { private_key: PRIVATE_KEY, public_key: required(input, ANY_KEY), passphrase: PASSPHRASE },
  effect: 'reads',
  run({ private_key, public_key, passphrase }, context) {
    const inputs = inputsOf(context)
    const key = inputs.privateKey(private_key, passphrase, 'private_key')
    return isSameKey(key, inputs.publicKey(public_key, undefined, 'public_key'))
  },
})

export const verifySignature = defineFunction({
  name: 'x509.verify_signature',
  summary: 'Say whether a key signed a certificate. This does not check dates or a chain.',
  params: {
    certificate: CERTIFICATE,
    signing_pub_key: optional(input, `${ANY_KEY} The certificate's own by default.`),
    signing_pub_key_passphrase: PASSPHRASE,
  },
  effect: 'reads',
  run({ certificate, signing_pub_key = certificate, signing_pub_key_passphrase }, context) {
    const inputs = inputsOf(context)
    const signed = inputs.certificate(certificate, 'certificate')
    return isSignedBy(signed, inputs.publicKey(signing_pub_key, signing_pub_key_passphrase, 'signing_pub_key'))
  },
})

export const verifyCrl = defineFunction({
  name: 'x509.verify_crl',
  summary: 'Say whether a key signed a certificate revocation list.',
  params: { crl: required(input, 'The list.'), cert: required(input, ANY_KEY) },
  effect: 'reads',
  run({ crl, cert }, context) {
    const inputs = inputsOf(context)
    return isSignedBy(inputs.revocationList(crl, 'crl'), inputs.publicKey(cert, undefined, 'cert'))
  },
})
