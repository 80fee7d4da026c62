import type { Name } from '@peculiar/asn1-x509'
import { authority, type Order } from '../../../modules/x509/authority.ts'
import { type CertificateDraft, draftRequest, type RequestDraft, signRequest } from '../../../modules/x509/drafts.ts'
import { compareByKey, compareExtensions } from '../../../modules/x509/extensions/extensions.ts'
import { colonHex } from '../../../modules/x509/formats/der.ts'
import {
  type Bundle,
  encodeRequest,
  encodeRevocationList,
  type IssuedCertificate,
  parseBundle,
  parseRequest,
  parseRevocationList,
  type Request,
  type Revocation,
} from '../../../modules/x509/formats/documents.ts'
import { isSameKey } from '../../../modules/x509/formats/keys.ts'
import { formatName } from '../../../modules/x509/formats/names.ts'
import { isPem } from '../../../modules/x509/formats/pem.ts'
import { hasOtherDigest, isSignedBy } from '../../../modules/x509/formats/signatures.ts'
import { daysFromNow } from '../../../modules/x509/formats/times.ts'
import {
  CERTIFICATE_PARAMS,
  days,
  ISSUE_PARAMS,
  LIST_PARAMS,
  OBSOLETE_PARAM,
  OLDER,
  PLAIN_ENCODING,
  REQUEST_PARAMS,
  settingsOf,
} from '../../../modules/x509/params.ts'
import { draftList, signList } from '../../../modules/x509/revocation.ts'
import { defaulted } from '../../../shared/data/params/params.ts'
import type { Host, Probe } from '../../api/state.ts'
import { definePathState } from '../files/common/path-state.ts'
import {
  type Changes,
  FILE_PARAMS,
  isOnly,
  NAME,
  planContents,
  UNSUPPORTED,
  type Verdict,
  when,
} from './managed-file.ts'

export const certificateManaged = definePathState({
  name: 'x509.certificate_managed',
  summary: 'Keep a certificate as described, and renew it when it is due. This host or another minion signs it.',
  params: {
    name: NAME,
    days_remaining: defaulted(days, 90, 'Renews it when it has less than this left.'),
    ...CERTIFICATE_PARAMS,
    ...ISSUE_PARAMS,
    ...FILE_PARAMS,
    kwargs: OLDER,
  },
  unsupported: UNSUPPORTED,
  examples: [
    '/etc/pki/www.crt: {x509.certificate_managed: [{ca_server: ca}, {signing_policy: www}, {private_key: /etc/pki/www.key}, {CN: www.example.com}]}',
  ],
  plan(path, args, probe) {
    const order = { ...args, settings: settingsOf(ISSUE_PARAMS, args, probe.warn) }
    return planContents(path, args, probe, {
      noun: 'certificate',
      holdsKey: args.encoding === 'pkcs12',
      judge: (current) => judgeCertificate(path, current, order, probe),
    })
  },
})

async function judgeCertificate(
  path: string,
  current: Buffer | undefined,
  order: Order & { readonly days_remaining: number },
  probe: Probe,
): Promise<Verdict> {
  const read = probe.read(authority)
  const bundle = current && parseBundle(current, order.pkcs12_passphrase)
  const draft = await read.draft(order, typeof bundle === 'object' ? bundle.certificate.serial : undefined)
  const dueAt = daysFromNow(order.days_remaining)
  if (draft.notAfter <= dueAt)
    probe.warn(
      `A new certificate has no more than days_remaining (${order.days_remaining}) left, so every run renews it.`,
    )

  async function issue(host: Host): Promise<Buffer> {
    const issued = await host.write(authority).issue(order)
    return read.encode(issued.certificate, order, issued.draft)
  }

  if (bundle === undefined) return { changes: { replaced: path }, contents: issue }
  if (bundle === 'locked') return { changes: { pkcs12_passphrase: true }, contents: issue }
  const { certificate, encoding, friendlyName } = bundle
  const isRenamed = encoding === 'pkcs12' && encoding === order.encoding && friendlyName !== order.pkcs12_friendlyname
  const changes = {
    encoding: when(encoding !== order.encoding, order.encoding),
    pkcs12_friendlyname: when(isRenamed, order.pkcs12_friendlyname ?? null),
    expiration: when(certificate.notAfter < dueAt, true),
    additional_certs: when(!hasChain(bundle, read.chain(order)), true),
    ...compareCertificate(certificate, draft),
  }
  const isSound = isOnly(changes, 'encoding', 'pkcs12_friendlyname', 'additional_certs')
  return { changes, contents: isSound ? () => read.encode(certificate, order, draft) : issue }
}

function hasChain({ chain, encoding }: Bundle, wanted: readonly IssuedCertificate[]): boolean {
  function joined(certificates: readonly IssuedCertificate[]): Buffer {
    const ders = certificates.map(({ der }) => der)
    return Buffer.concat(encoding.startsWith('pkcs7') ? ders.sort(Buffer.compare) : ders)
  }
  return joined(chain).equals(joined(wanted))
}

function compareNames(current: Name, wanted: Name): string | undefined {
  return when(formatName(current) !== formatName(wanted), formatName(wanted))
}

/** What a certificate and a request have in common. */
function compareSubject(current: Request, draft: RequestDraft): Changes {
  return {
    digest: when(hasOtherDigest(current, draft.digest), draft.digest),
    private_key: when(!isSameKey(current.publicKey, draft.publicKey), true),
    subject_name: compareNames(current.subject, draft.subject),
    extensions: compareExtensions(current.extensions, draft.extensions),
  }
}

/** Its dates are left out, as in Salt: a new `days_valid` takes effect at the next renewal. */
function compareCertificate(current: IssuedCertificate, draft: CertificateDraft): Changes {
  const isSelfSigned = draft.args.signing_cert === undefined
  return {
    serial_number: when(current.serial !== draft.serial, draft.args.serial_number),
    ...compareSubject(current, draft),
    // For one that signs itself, a new key is reported once, as `private_key`.
    signing_private_key: when(
      (!isSelfSigned || isSameKey(current.publicKey, draft.publicKey)) && !isSignedBy(current, draft.issuerKey),
      true,
    ),
    issuer_name: compareNames(current.issuer, draft.issuer),
  }
}

const encodingOf = (data: Buffer) => (isPem(data) ? 'pem' : 'der')

export const csrManaged = definePathState({
  name: 'x509.csr_managed',
  summary: 'Keep a certificate signing request as described.',
  params: { name: NAME, ...REQUEST_PARAMS, encoding: PLAIN_ENCODING, ...FILE_PARAMS, kwargs: OLDER },
  unsupported: UNSUPPORTED,
  examples: ['/etc/pki/www.csr: {x509.csr_managed: [{private_key: /etc/pki/www.key}, {CN: www.example.com}]}'],
  plan: (path, args, probe) =>
    planContents(path, args, probe, {
      noun: 'certificate signing request',
      judge(data) {
        const draft = draftRequest(settingsOf(REQUEST_PARAMS, args, probe.warn), probe.read(authority).inputs)
        const sign = () => encodeRequest(signRequest(draft), args.encoding)
        const current = data && parseRequest(data)
        if (data === undefined || current?.version !== 1)
          return { changes: { invalid_version: when(current !== undefined, true), replaced: path }, contents: sign }
        const changes = {
          encoding: when(encodingOf(data) !== args.encoding, args.encoding),
          ...compareSubject(current, draft),
        }
        return {
          changes,
          contents: isOnly(changes, 'encoding') ? () => encodeRequest(current.der, args.encoding) : sign,
        }
      },
    }),
})

export const crlManaged = definePathState({
  name: 'x509.crl_managed',
  summary: 'Keep a certificate revocation list as described, and renew it when it is due.',
  params: {
    name: NAME,
    ...LIST_PARAMS,
    days_remaining: defaulted(days, 30, 'Renews it when its next update is nearer than this. 0 never does.'),
    ...FILE_PARAMS,
    text: OBSOLETE_PARAM,
  },
  unsupported: UNSUPPORTED,
  examples: [
    '/etc/pki/ca.crl: {x509.crl_managed: [{signing_private_key: /etc/pki/ca.key}, {signing_cert: /etc/pki/ca.crt}, {revoked: [{certificate: /etc/pki/old.crt}]}]}',
  ],
  plan: (path, args, probe) =>
    planContents(path, args, probe, {
      noun: 'certificate revocation list',
      judge(data) {
        const { inputs } = probe.read(authority)
        const current = data && parseRevocationList(data)
        const draft = draftList(args, inputs, { current, step: 0n, warn: probe.warn })
        const encoded = (der: Buffer) => encodeRevocationList(der, args.encoding)
        const sign = () => encoded(signList(draftList(args, inputs, { current, step: 1n, warn() {} }), args))
        if (data === undefined || current === undefined) return { changes: { replaced: path }, contents: sign }
        const isDue = current.nextUpdate === undefined || current.nextUpdate < daysFromNow(args.days_remaining)
        const changes = {
          digest: when(hasOtherDigest(current, args.digest), args.digest),
          encoding: when(encodingOf(data) !== args.encoding, args.encoding),
          expiration: when(args.days_remaining > 0 && isDue, true),
          issuer_name: compareNames(current.issuer, draft.issuer),
          public_key: when(!isSignedBy(current, draft.signingKey), true),
          revocations: compareRevocations(current.revocations, draft.revocations),
          extensions: compareExtensions(current.extensions, draft.extensions),
        }
        return { changes, contents: isOnly(changes, 'encoding') ? () => encoded(current.der) : sign }
      },
    }),
})

function compareRevocations(current: readonly Revocation[], wanted: readonly Revocation[]) {
  const isSame = (one: Revocation, other: Revocation): boolean =>
    one.date.getTime() === other.date.getTime() && compareExtensions(one.extensions, other.extensions) === undefined
  const differences = compareByKey(current, wanted, ({ serial }) => colonHex(serial), isSame)
  for (const serials of Object.values(differences ?? {})) serials.sort()
  return differences
}
