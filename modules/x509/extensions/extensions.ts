import { OctetString } from '@peculiar/asn1-schema'
import { Extension, id_ce_inhibitAnyPolicy } from '@peculiar/asn1-x509'
import { BrineError, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { isBlank } from '../../../shared/data/params/blanks.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { encode, toBuffer } from '../formats/der.ts'
import * as keys from './key-kinds.ts'
import type { ExtensionKind, Parties } from './kind.ts'
import * as names from './name-kinds.ts'
import { readNotation } from './notation.ts'
import * as revocation from './revocation-kinds.ts'

export type Kinds = Readonly<Record<string, ExtensionKind>>

/** By the names of their arguments, in the order that they have in a certificate. */
export const CERTIFICATE_KINDS = {
  basicConstraints: keys.basicConstraints,
  keyUsage: keys.keyUsage,
  extendedKeyUsage: keys.extendedKeyUsage,
  subjectKeyIdentifier: keys.subjectKeyIdentifier,
  authorityKeyIdentifier: keys.authorityKeyIdentifier,
  issuerAltName: names.issuerAltName,
  authorityInfoAccess: names.authorityInfoAccess,
  subjectAltName: names.subjectAltName,
  crlDistributionPoints: revocation.crlDistributionPoints,
  certificatePolicies: names.certificatePolicies,
  policyConstraints: names.policyConstraints,
  inhibitAnyPolicy: revocation.numberKind(id_ce_inhibitAnyPolicy),
  nameConstraints: names.nameConstraints,
  noCheck: keys.noCheck,
  tlsfeature: keys.tlsfeature,
  nsComment: keys.nsComment,
  nsCertType: keys.nsCertType,
}

const { authorityKeyIdentifier, issuerAltName, authorityInfoAccess, crlDistributionPoints, ...requestable } =
  CERTIFICATE_KINDS

/** The others are for the signer to say. */
export const REQUEST_KINDS: Kinds = requestable

export const LIST_KINDS: Kinds = {
  authorityKeyIdentifier,
  issuerAltName,
  authorityInfoAccess,
  issuingDistributionPoint: revocation.issuingDistributionPoint,
  cRLNumber: revocation.cRLNumber,
  deltaCRLIndicator: revocation.deltaCRLIndicator,
  freshestCRL: revocation.freshestCRL,
}

export const ENTRY_KINDS: Kinds = {
  certificateIssuer: names.certificateIssuer,
  CRLReason: revocation.CRLReason,
  invalidityDate: revocation.invalidityDate,
}

const BY_ID = new Map(
  Object.entries({ ...CERTIFICATE_KINDS, ...LIST_KINDS, ...ENTRY_KINDS }).map(([name, kind]) => [
    kind.id,
    { name, kind },
  ]),
)

/** An extension for each of `kinds` that `settings` gives a value. */
export function buildExtensions(kinds: Kinds, settings: Dict, parties: Parties): Extension[] {
  return Object.entries(kinds).flatMap(([name, kind]) => {
    const given = settings.get(name) ?? null
    if (given === null || isBlank(given)) return []
    try {
      return [buildExtension(kind, given, parties)]
    } catch (error) {
      throw error instanceof BrineError ? new BrineError(error.code, `${name}: ${error.message}`) : error
    }
  })
}

function buildExtension(kind: ExtensionKind, given: Value, parties: Parties): Extension {
  const { critical, value } = readNotation(given)
  if (critical && kind.neverCritical) throw new BrineError('invalid', 'it may not be critical')
  if ((value instanceof Dict ? value.size : value.length) === 0 && kind !== keys.noCheck)
    throw new BrineError('invalid', 'it has no value')
  const extnValue = new OctetString(encode(kind.build(value, parties, given)))
  return new Extension({ extnID: kind.id, critical, extnValue })
}

/** Those that are known, by the names of their arguments. */
export function describeExtensions(extensions: readonly Extension[]): Plain {
  const described = extensions.flatMap(({ extnID, critical, extnValue }) => {
    const known = BY_ID.get(extnID)
    return known ? [[known.name, { critical, ...known.kind.describe(extnValue.buffer) }]] : []
  })
  return Object.fromEntries(described)
}

export type Differences = Record<'added' | 'changed' | 'removed', string[]>

/** The keys of what is only wanted, of what differs, and of what is only there now. Undefined if there are none. */
export function compareByKey<T>(
  current: readonly T[],
  wanted: readonly T[],
  keyOf: (item: T) => string,
  isSame: (current: T, wanted: T) => boolean,
): Differences | undefined {
  const remaining = new Map(current.map((item) => [keyOf(item), item]))
  const [added, changed]: [string[], string[]] = [[], []]
  for (const item of wanted) {
    const key = keyOf(item)
    const present = remaining.get(key)
    if (present === undefined) added.push(key)
    else if (!isSame(present, item)) changed.push(key)
    remaining.delete(key)
  }
  const removed = [...remaining.keys()]
  return added.length + changed.length + removed.length === 0 ? undefined : { added, changed, removed }
}

export function compareExtensions(
  current: readonly Extension[],
  wanted: readonly Extension[],
): Differences | undefined {
  const nameOf = ({ extnID }: Extension): string => {
    const known = BY_ID.get(extnID)
    return known?.kind.reportedAs ?? known?.name ?? extnID
  }
  return compareByKey(current, wanted, nameOf, isSameExtension)
}

/** Another program may have encoded the same value in another way. */
function isSameExtension(current: Extension, wanted: Extension): boolean {
  if (current.critical !== wanted.critical) return false
  if (toBuffer(current.extnValue.buffer).equals(toBuffer(wanted.extnValue.buffer))) return true
  const meaningOf = (extension: Extension): string =>
    JSON.stringify(describeExtensions([extension]), (_key, value) =>
      typeof value === 'bigint' ? String(value) : value,
    )
  return unlessRefused(() => meaningOf(current)) === meaningOf(wanted)
}
