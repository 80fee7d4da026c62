// The extensions that say which key this is, and what it may do.
import { BitString } from '@peculiar/asn1-schema'
import * as x509 from '@peculiar/asn1-x509'
import * as asn1 from 'asn1js'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { flag, readAs } from '../../../shared/data/params/types.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { asItems } from '../../../shared/data/values/value.ts'
import {
  childrenOf,
  colonHex,
  decode,
  fromSerial,
  integer,
  integerOf,
  octets,
  parseHex,
  requireOid,
  sequence,
  textOf,
  toSerial,
  tryParse,
} from '../formats/der.ts'
import { keyIdentifier } from '../formats/keys.ts'
import { formatGeneralName } from './general-names.ts'
import { type ExtensionKind, findExtension } from './kind.ts'
import { countOf, fieldsOf, fromBits, indexOfWord, toBits } from './notation.ts'

const KEY_USAGES = [
  ...['digitalSignature', 'nonRepudiation', 'keyEncipherment', 'dataEncipherment', 'keyAgreement'],
  ...['keyCertSign', 'cRLSign', 'encipherOnly', 'decipherOnly'],
]
const PURPOSES = new Map(
  Object.entries({
    serverAuth: '1.3.6.1.5.5.7.3.1',
    clientAuth: '1.3.6.1.5.5.7.3.2',
    codeSigning: '1.3.6.1.5.5.7.3.3',
    emailProtection: '1.3.6.1.5.5.7.3.4',
    timeStamping: '1.3.6.1.5.5.7.3.8',
    OCSPSigning: '1.3.6.1.5.5.7.3.9',
    ipsecIKE: '1.3.6.1.5.5.7.3.17',
    pkInitKDC: '1.3.6.1.5.2.3.5',
    msSmartcardLogin: '1.3.6.1.4.1.311.20.2.2',
    msCodeInd: '1.3.6.1.4.1.311.2.1.21',
    msCodeCom: '1.3.6.1.4.1.311.2.1.22',
    msCTLSign: '1.3.6.1.4.1.311.10.3.1',
    msEFS: '1.3.6.1.4.1.311.10.3.4',
  }),
)
const TLS_FEATURES = { names: ['status_request', 'status_request_v2'], numbers: [5, 17] }
const NETSCAPE_TYPES = ['client', 'server', 'email', 'objsign', 'reserved', 'sslCA', 'emailCA', 'objCA']

export const basicConstraints: ExtensionKind = {
  id: x509.id_ce_basicConstraints,
  build(value, { signer }) {
    const fields = fieldsOf(value, ['ca', 'pathlen'])
    const cA = readAs(flag, fields.ca ?? null, 'CA')
    const asked = countOf(fields.pathlen, 'pathlen')
    if (!cA && asked !== undefined) throw new BrineError('invalid', 'only a CA has a pathlen')
    const above = cA && signer ? findExtension(signer.extensions, this.id, x509.BasicConstraints) : undefined
    const most = above?.pathLenConstraint === undefined ? undefined : above.pathLenConstraint - 1
    if (most !== undefined && (asked ?? 0) > most)
      throw new BrineError('invalid', `the signing certificate has pathlen ${most + 1}, so it cannot sign such a CA`)
    return new x509.BasicConstraints({ cA, pathLenConstraint: asked ?? most })
  },
  describe(der) {
    const { cA, pathLenConstraint = null } = decode(der, x509.BasicConstraints)
    return { ca: cA, pathlen: pathLenConstraint }
  },
}

export const keyUsage: ExtensionKind = {
  id: x509.id_ce_keyUsage,
  build(value) {
    const words = asItems(value).flatMap((item) => str(item).split(/\s+/))
    const bits = toBits(words, KEY_USAGES)
    const { keyAgreement, encipherOnly, decipherOnly } = x509.KeyUsageFlags
    if ((bits & (encipherOnly | decipherOnly)) !== 0 && (bits & keyAgreement) === 0)
      throw new BrineError('invalid', 'encipherOnly and decipherOnly need keyAgreement')
    return new x509.KeyUsage(bits)
  },
  describe(der) {
    const granted = fromBits(decode(der, x509.KeyUsage).toNumber(), KEY_USAGES)
    return Object.fromEntries(KEY_USAGES.toSorted().map((usage) => [usage, granted.includes(usage)]))
  },
}

export const extendedKeyUsage: ExtensionKind = {
  id: x509.id_ce_extKeyUsage,
  build: (value) =>
    new x509.ExtendedKeyUsage(asItems(value).map((use) => PURPOSES.get(str(use)) ?? requireOid(str(use)))),
  describe: (der) => ({
    value: Array.from(
      decode(der, x509.ExtendedKeyUsage),
      (id) => [...PURPOSES].find(([, known]) => known === id)?.[0] ?? id,
    ),
  }),
}

export const subjectKeyIdentifier: ExtensionKind = {
  id: x509.id_ce_subjectKeyIdentifier,
  neverCritical: true,
  build(value, { subjectKey }) {
    const [written = ''] = asItems(value)
    if (written === 'hash' && subjectKey !== undefined) return octets(keyIdentifier(subjectKey))
    const identifier = written instanceof Uint8Array ? written : parseHex(str(written))
    if (identifier === undefined) throw new BrineError('invalid', "it must be 'hash', or hex digits")
    return octets(identifier)
  },
  describe: (der) => ({ value: colonHex(decode(der, x509.SubjectKeyIdentifier).buffer) }),
}

export const authorityKeyIdentifier: ExtensionKind = {
  id: x509.id_ce_authorityKeyIdentifier,
  neverCritical: true,
  build(value, { signer }) {
    if (signer === undefined) throw new BrineError('invalid', 'it needs a signer')
    const { keyid, issuer } = fieldsOf(value, ['keyid', 'issuer'])
    const identifier = new x509.AuthorityKeyIdentifier()
    if (keyid) {
      const stated = findExtension(signer.extensions, x509.id_ce_subjectKeyIdentifier, x509.SubjectKeyIdentifier)
      identifier.keyIdentifier = new x509.KeyIdentifier(stated?.buffer ?? keyIdentifier(signer.publicKey))
    }
    if (issuer === 'always' || (issuer && !keyid)) {
      identifier.authorityCertIssuer = [new x509.GeneralName({ directoryName: signer.issuer })]
      identifier.authorityCertSerialNumber = fromSerial(signer.serial)
    }
    return identifier
  },
  describe(der) {
    const {
      keyIdentifier: id,
      authorityCertIssuer,
      authorityCertSerialNumber,
    } = decode(der, x509.AuthorityKeyIdentifier)
    return {
      keyid: id ? colonHex(id.buffer) : null,
      issuer: authorityCertIssuer?.map(formatGeneralName) ?? null,
      issuer_sn: authorityCertSerialNumber ? colonHex(toSerial(authorityCertSerialNumber)) : null,
    }
  },
}

export const noCheck: ExtensionKind = {
  id: '1.3.6.1.5.5.7.48.1.5',
  reportedAs: 'OCSPNoCheck',
  build: (_value) => new asn1.Null(),
  describe: () => ({ value: true }),
}

export const tlsfeature: ExtensionKind = {
  id: '1.3.6.1.5.5.7.1.24',
  reportedAs: 'TLSFeature',
  build: (value) =>
    sequence(
      ...asItems(value).map((name) => integer(TLS_FEATURES.numbers[indexOfWord(name, TLS_FEATURES.names)] ?? 0)),
    ),
  describe(der) {
    const numbers = childrenOf(tryParse(der)).map((node) => Number(integerOf(node)))
    return { value: numbers.map((number) => TLS_FEATURES.names[TLS_FEATURES.numbers.indexOf(number)] ?? number) }
  },
}

export const nsComment: ExtensionKind = {
  id: '2.16.840.1.113730.1.13',
  build(_value, _parties, given) {
    const value = str(given).replace(/^critical[, ]\s*/, '')
    if (/[^ -~]/.test(value)) throw new BrineError('invalid', 'it must be ASCII')
    return new asn1.IA5String({ value })
  },
  describe: (der) => ({ value: textOf(tryParse(der)) ?? null }),
}

export const nsCertType: ExtensionKind = {
  id: '2.16.840.1.113730.1.1',
  build: (value) => new BitString(toBits(value, NETSCAPE_TYPES)),
  describe: (der) => ({ value: fromBits(decode(der, BitString).toNumber(), NETSCAPE_TYPES) }),
}
