// The extensions that hold names and policies, and those that limit them.
import * as x509 from '@peculiar/asn1-x509'
import * as asn1 from 'asn1js'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../../shared/data/values/value.ts'
import {
  type Bytes,
  decode,
  encode,
  fromSerial,
  requireOid,
  textOf,
  toArrayBuffer,
  toSerial,
  tryParse,
} from '../formats/der.ts'
import { formatGeneralName, toGeneralName, toGeneralNames } from './general-names.ts'
import { type ExtensionKind, findExtension, type Parties } from './kind.ts'
import { countOf, fieldsOf, indexOfWord, pairsOf } from './notation.ts'

const ACCESS_METHODS = new Map([
  ['OCSP', x509.id_ad_ocsp],
  ['caIssuers', x509.id_ad_caIssuers],
  ['caRepository', x509.id_ad_caRepository],
])
const QUALIFIERS = { statement: '1.3.6.1.5.5.7.2.1', notice: '1.3.6.1.5.5.7.2.2' }
const SCOPES = ['permitted', 'excluded']

function describeNames(der: Bytes): { value: string[] } {
  return { value: Array.from(decode(der, x509.GeneralNames), formatGeneralName) }
}

/** `issuer:copy` stands for the signer's own alternative names. */
function issuerNames(value: Value, { signer }: Parties): x509.GeneralNames {
  const names = pairsOf(value).flatMap(([type, name]) => {
    if (type !== 'issuer' || name !== 'copy') return [toGeneralName(type, name)]
    const own = findExtension(signer?.extensions ?? [], x509.id_ce_subjectAltName, x509.GeneralNames)
    if (own === undefined)
      throw new BrineError('invalid', 'issuer:copy needs a signing certificate with a subjectAltName')
    return [...own]
  })
  return new x509.GeneralNames(names)
}

export const subjectAltName: ExtensionKind = {
  id: x509.id_ce_subjectAltName,
  build: (value) => new x509.GeneralNames(toGeneralNames(value)),
  describe: describeNames,
}

export const issuerAltName: ExtensionKind = {
  id: x509.id_ce_issuerAltName,
  build: issuerNames,
  describe: describeNames,
}

export const certificateIssuer: ExtensionKind = { ...issuerAltName, id: x509.id_ce_certificateIssuer }

export const authorityInfoAccess: ExtensionKind = {
  id: x509.id_pe_authorityInfoAccess,
  neverCritical: true,
  build(value) {
    const descriptions = pairsOf(value, ';').flatMap(([method, location]) => {
      const accessMethod = ACCESS_METHODS.get(method) ?? requireOid(method)
      return toGeneralNames(location).map(
        (accessLocation) => new x509.AccessDescription({ accessMethod, accessLocation }),
      )
    })
    return new x509.AuthorityInfoAccessSyntax(descriptions)
  },
  describe: (der) => ({
    value: Array.from(decode(der, x509.AuthorityInfoAccessSyntax), ({ accessMethod, accessLocation }) => {
      const method = [...ACCESS_METHODS].find(([, id]) => id === accessMethod)?.[0] ?? accessMethod
      return { [method]: formatGeneralName(accessLocation).replace(/^\w+:/, '') }
    }),
  }),
}

export const nameConstraints: ExtensionKind = {
  id: x509.id_ce_nameConstraints,
  build(value) {
    const [permittedSubtrees, excludedSubtrees] = SCOPES.map((_scope, index) => {
      const written = pairsOf(value, ';').filter(([scope]) => indexOfWord(scope, SCOPES) === index)
      const bases = written.flatMap(([, names]) => toGeneralNames(names, true))
      return bases.length === 0
        ? undefined
        : new x509.GeneralSubtrees(bases.map((base) => new x509.GeneralSubtree({ base })))
    })
    if (!permittedSubtrees && !excludedSubtrees) throw new BrineError('invalid', 'it must permit or exclude something')
    return new x509.NameConstraints({ permittedSubtrees, excludedSubtrees })
  },
  describe(der) {
    const { permittedSubtrees = [], excludedSubtrees = [] } = decode(der, x509.NameConstraints)
    const names = (subtrees: x509.GeneralSubtree[]) => Array.from(subtrees, ({ base }) => formatGeneralName(base))
    return { excluded: names(excludedSubtrees), permitted: names(permittedSubtrees) }
  },
}

export const certificatePolicies: ExtensionKind = {
  id: x509.id_ce_certificatePolicies,
  build(value) {
    const policies = pairsOf(value).map(([id, given]) => {
      const qualifiers = given === true || given === null ? [] : asItems(given).map(toQualifier)
      const policyQualifiers = qualifiers.length === 0 ? undefined : qualifiers
      return new x509.PolicyInformation({ policyIdentifier: requireOid(id), policyQualifiers })
    })
    return new x509.CertificatePolicies(policies)
  },
  describe: (der) => ({
    value: Array.from(decode(der, x509.CertificatePolicies), ({ policyIdentifier, policyQualifiers = [] }) => ({
      [policyIdentifier]: policyQualifiers.map(describeQualifier),
    })),
  }),
}

/** Text is the address of a practice statement, and a dict is a notice. */
function toQualifier(given: Value): x509.PolicyQualifierInfo {
  const qualifier = (policyQualifierId: string, value: object) =>
    new x509.PolicyQualifierInfo({ policyQualifierId, qualifier: toArrayBuffer(encode(value)) })
  if (!(given instanceof Dict)) return qualifier(QUALIFIERS.statement, new asn1.IA5String({ value: str(given) }))
  const { organization = '', noticeNumbers, text } = fieldsOf(given, ['organization', 'noticeNumbers', 'text'])
  const display = (value: Value) => new x509.DisplayText({ utf8String: str(value) })
  const notice = new x509.UserNotice({ explicitText: text === undefined ? undefined : display(text) })
  if (noticeNumbers !== undefined) {
    const numbers = asItems(noticeNumbers).map((number) => countOf(number, 'a notice number') ?? 0)
    notice.noticeRef = new x509.NoticeReference({ organization: display(organization), noticeNumbers: numbers })
  }
  return qualifier(QUALIFIERS.notice, notice)
}

function describeQualifier({ policyQualifierId, qualifier }: x509.PolicyQualifierInfo): Plain {
  if (policyQualifierId !== QUALIFIERS.notice) return { practice_statement: textOf(tryParse(qualifier)) ?? null }
  const { noticeRef, explicitText } = decode(qualifier, x509.UserNotice)
  return {
    organization: noticeRef?.organization.toString() ?? null,
    notice_numbers: noticeRef?.noticeNumbers ?? null,
    explicit_text: explicitText?.toString() ?? null,
  }
}

export const policyConstraints: ExtensionKind = {
  id: x509.id_ce_policyConstraints,
  build(value) {
    const fields = fieldsOf(value, ['requireExplicitPolicy', 'inhibitPolicyMapping'])
    const counts = Object.entries(fields).map(([name, count]) => [name, fromSerial(BigInt(countOf(count, name) ?? 0))])
    return new x509.PolicyConstraints(Object.fromEntries(counts))
  },
  describe(der) {
    const { inhibitPolicyMapping, requireExplicitPolicy } = decode(der, x509.PolicyConstraints)
    const count = (contents?: ArrayBuffer) => (contents === undefined ? null : Number(toSerial(contents)))
    return { inhibitPolicyMapping: count(inhibitPolicyMapping), requireExplicitPolicy: count(requireExplicitPolicy) }
  },
}
