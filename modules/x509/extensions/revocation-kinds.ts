// The extensions that say where revocation lists are, and those of the lists and their entries.
import * as x509 from '@peculiar/asn1-x509'
import * as asn1 from 'asn1js'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { flag, readAs } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { asItems, int, type Value } from '../../../shared/data/values/value.ts'
import { decode, integer, integerOf, tryParse } from '../formats/der.ts'
import { formatRelativeName, toRelativeName } from '../formats/names.ts'
import { formatTime, time } from '../formats/times.ts'
import { formatGeneralName, toGeneralNames } from './general-names.ts'
import type { ExtensionKind } from './kind.ts'
import { fieldsOf, fromBits, indexOfWord, toBits } from './notation.ts'

const COMMON_REASONS = [
  ...['keyCompromise', 'cACompromise', 'affiliationChanged'],
  ...['superseded', 'cessationOfOperation', 'certificateHold'],
]
/** By their bits in a distribution point, and by their codes in an entry. A gap is a number that is not used. */
const REASON_BITS = ['', ...COMMON_REASONS, 'privilegeWithdrawn', 'aACompromise']
const REASON_CODES = ['unspecified', ...COMMON_REASONS, '', 'removeFromCRL', 'privilegeWithdrawn', 'aACompromise']

/** An extension that is one number. */
export function numberKind(id: string): ExtensionKind {
  return {
    id,
    build(value) {
      const written = value instanceof Dict ? str(value.get('value') ?? '') : value.map(str).join(',')
      if (!/^\d{1,48}$/.test(written)) throw new BrineError('invalid', 'it must be one whole number')
      return integer(BigInt(written))
    },
    describe: (der) => ({ value: int(integerOf(tryParse(der))) }),
  }
}

function toPointName({ fullname, relativename }: { fullname?: Value; relativename?: Value }) {
  if (fullname && relativename) throw new BrineError('invalid', 'give fullname or relativename, and not both')
  if (fullname) return new x509.DistributionPointName({ fullName: toGeneralNames(fullname) })
  if (!relativename) return undefined
  return new x509.DistributionPointName({ nameRelativeToCRLIssuer: toRelativeName(str(relativename)) })
}

function describePointName({
  fullName = [],
  nameRelativeToCRLIssuer: relative,
}: Partial<x509.DistributionPointName> = {}) {
  return { fullname: fullName.map(formatGeneralName), relativename: relative ? formatRelativeName(relative) : null }
}

function toReasons(given: Value | undefined): x509.Reason | undefined {
  const bits = toBits(given ?? [], REASON_BITS)
  return bits === 0 ? undefined : new x509.Reason(bits)
}

function describeReasons(reasons: x509.Reason | undefined): string[] {
  return fromBits(reasons?.toNumber() ?? 0, REASON_BITS).sort()
}

function toPoint(given: Value): x509.DistributionPoint {
  const written = given instanceof Dict ? given : Dict.of({ fullname: given })
  const fields = fieldsOf(written, ['fullname', 'relativename', 'crlissuer', 'reasons'])
  const distributionPoint = toPointName(fields)
  const cRLIssuer = fields.crlissuer ? toGeneralNames(fields.crlissuer) : undefined
  if (!distributionPoint && !cRLIssuer)
    throw new BrineError('invalid', 'a point needs fullname, relativename or crlissuer')
  return new x509.DistributionPoint({ distributionPoint, cRLIssuer, reasons: toReasons(fields.reasons) })
}

export const crlDistributionPoints: ExtensionKind = {
  id: x509.id_ce_cRLDistributionPoints,
  reportedAs: 'cRLDistributionPoints',
  build: (value) => new x509.CRLDistributionPoints(asItems(value).map(toPoint)),
  describe: (der) => ({
    value: Array.from(decode(der, x509.CRLDistributionPoints), ({ distributionPoint, cRLIssuer = [], reasons }) => ({
      crlissuer: cRLIssuer.map(formatGeneralName),
      ...describePointName(distributionPoint),
      reasons: describeReasons(reasons),
    })),
  }),
}

export const freshestCRL: ExtensionKind = {
  ...crlDistributionPoints,
  id: x509.id_ce_freshestCRL,
  reportedAs: 'freshestCRL',
  neverCritical: true,
}

export const issuingDistributionPoint: ExtensionKind = {
  id: x509.id_ce_issuingDistributionPoint,
  build(value) {
    const switches = ['onlyuser', 'onlyCA', 'onlyAA', 'indirectCRL'] as const
    const fields = fieldsOf(value, ['fullname', 'relativename', 'onlysomereasons', ...switches])
    const isOn = (name: (typeof switches)[number]): boolean => readAs(flag, fields[name] ?? false, name)
    if ((['onlyuser', 'onlyCA', 'onlyAA'] as const).filter(isOn).length > 1)
      throw new BrineError('invalid', 'at most one of onlyuser, onlyCA and onlyAA can be true')
    return new x509.IssuingDistributionPoint({
      distributionPoint: toPointName(fields),
      onlySomeReasons: toReasons(fields.onlysomereasons),
      onlyContainsUserCerts: isOn('onlyuser'),
      onlyContainsCACerts: isOn('onlyCA'),
      onlyContainsAttributeCerts: isOn('onlyAA'),
      indirectCRL: isOn('indirectCRL'),
    })
  },
  describe(der) {
    const point = decode(der, x509.IssuingDistributionPoint)
    return {
      ...describePointName(point.distributionPoint),
      onlysomereasons: describeReasons(point.onlySomeReasons),
      onlyuser: point.onlyContainsUserCerts,
      onlyCA: point.onlyContainsCACerts,
      onlyAA: point.onlyContainsAttributeCerts,
      indirectCRL: point.indirectCRL,
    }
  },
}

export const cRLNumber: ExtensionKind = { ...numberKind(x509.id_ce_cRLNumber), neverCritical: true }

export const deltaCRLIndicator = numberKind(x509.id_ce_deltaCRLIndicator)

export const CRLReason: ExtensionKind = {
  id: x509.id_ce_cRLReasons,
  build: (value) => new asn1.Enumerated({ value: indexOfWord(asItems(value)[0] ?? '', REASON_CODES) }),
  describe: (der) => ({ value: REASON_CODES[Number(integerOf(tryParse(der)))] ?? null }),
}

export const invalidityDate: ExtensionKind = {
  id: x509.id_ce_invalidityDate,
  build: (value) => new x509.InvalidityDate(readAs(time, asItems(value)[0] ?? null, 'it')),
  describe: (der) => ({ value: formatTime(decode(der, x509.InvalidityDate).value) }),
}
