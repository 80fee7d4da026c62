// Distinguished names: a subject or an issuer.
import { hash } from 'node:crypto'
import { AttributeTypeAndValue, AttributeValue, Name, RelativeDistinguishedName } from '@peculiar/asn1-x509'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import { colonHex, encode, requireOid } from './der.ts'

/** The attributes that can be given one by one, in the order that they then have in a name. */
export const NAME_ATTRIBUTES = {
  C: '2.5.4.6',
  ST: '2.5.4.8',
  L: '2.5.4.7',
  STREET: '2.5.4.9',
  O: '2.5.4.10',
  OU: '2.5.4.11',
  CN: '2.5.4.3',
  MAIL: '1.2.840.113549.1.9.1',
  SN: '2.5.4.4',
  GN: '2.5.4.42',
  UID: '0.9.2342.19200300.100.1.1',
  SERIALNUMBER: '2.5.4.5',
}

const { C, ST, L, STREET, O, OU, CN, UID, MAIL, SERIALNUMBER } = NAME_ATTRIBUTES
const DC = '0.9.2342.19200300.100.1.25'
/** A name may well have several of these, each within the one before. */
export const NESTING_TYPES = [OU, DC]
/** RFC 4514 writes any other type as its OID. */
const WRITTEN_NAMES = new Map(Object.entries({ C, ST, L, STREET, O, OU, CN, UID, DC }).map(([name, id]) => [id, name]))
const READ_NAMES = new Map(Object.entries({ ...NAME_ATTRIBUTES, DC, EMAILADDRESS: MAIL }))
const PRINTABLE_TYPES = [C, SERIALNUMBER, '2.5.4.46', '1.3.6.1.4.1.311.60.2.1.3']
const MAX_COMMON_NAME_BYTES = 64

/** From an RFC 4514 string, which has the last part first; a list of parts, in order; or a dict of attributes. */
export function toName(given: Value): Name {
  if (typeof given === 'string') return new Name(splitAt(',', given).map(toRelativeName).reverse())
  if (given instanceof Dict) {
    const present = Object.entries(NAME_ATTRIBUTES).filter(([name]) => (given.get(name) ?? '') !== '')
    const parts = present.map(([name, id]) => [attribute(id, readAs(text, given.get(name) ?? '', name))])
    return new Name(parts.map((part) => new RelativeDistinguishedName(part)))
  }
  const parts = sequenceItems(given)
  if (parts === undefined) throw new BrineError('invalid', 'a distinguished name must be text, a list or a dict')
  return new Name(parts.map((part) => toRelativeName(readAs(text, part, 'a part of a distinguished name'))))
}

export function toRelativeName(written: string): RelativeDistinguishedName {
  if (splitAt(',', written).length !== 1) throw new BrineError('invalid', `'${written}' must be one part of a name`)
  const attributes = splitAt('+', written).map((pair) => {
    const [, type, value = ''] = /^\s*([\w.]+)=(.+)$/s.exec(pair) ?? []
    if (type === undefined) throw new BrineError('invalid', `'${pair}' is not a part of a name, such as CN=example.com`)
    return attribute(READ_NAMES.get(type.toUpperCase()) ?? requireOid(type), unescaped(value))
  })
  return new RelativeDistinguishedName(attributes.sort((a, b) => encode(a).compare(encode(b))))
}

function splitAt(separator: ',' | '+', written: string): string[] {
  return written.match(new RegExp(String.raw`(?:\\.|[^\\${separator}])+`, 'gs')) ?? []
}

function unescaped(value: string): string {
  return value.replace(/((?:\\[\da-f]{2})+)|\\(.)/gis, (_all, hex?: string, character = '') =>
    hex === undefined ? character : Buffer.from(hex.replaceAll('\\', ''), 'hex').toString(),
  )
}

function attribute(type: string, value: string): AttributeTypeAndValue {
  const refuse = (rule: string) => new BrineError('invalid', `'${value}' cannot be in a name: ${rule}`)
  if (type === C && value.length !== 2) throw refuse("a country is two letters, and YAML needs 'NO' quoted")
  if (type === CN && Buffer.byteLength(value) > MAX_COMMON_NAME_BYTES)
    throw refuse(`a common name has up to ${MAX_COMMON_NAME_BYTES} bytes; put a longer one in subjectAltName`)
  const isPrintable = PRINTABLE_TYPES.includes(type)
  const isAscii = type === MAIL || type === DC
  if ((isPrintable && /[^A-Za-z\d '()+,./:=?-]/.test(value)) || (isAscii && /[^ -~]/.test(value)))
    throw refuse('it has characters that this attribute may not hold')
  const form = isPrintable ? 'printableString' : isAscii ? 'ia5String' : 'utf8String'
  return new AttributeTypeAndValue({ type, value: new AttributeValue({ [form]: value }) })
}

/** As RFC 4514 writes it. Two names are the same if this is. */
export function formatName(name: Name): string {
  return Array.from(name, formatRelativeName).reverse().join(',')
}

export function formatRelativeName(part: RelativeDistinguishedName): string {
  const escaped = (value: string): string => value.replace(/[\\"+,;<>]|^[# ]| $/g, '\\$&').replaceAll('\0', '\\00')
  return Array.from(part, ({ type, value }) => `${WRITTEN_NAMES.get(type) ?? type}=${escaped(String(value))}`).join('+')
}

/** The first value of each of `NAME_ATTRIBUTES` that it has. */
export function attributesOf(name: Name): Partial<Record<keyof typeof NAME_ATTRIBUTES, string>> {
  const all = Array.from(name, (part) => [...part]).flat()
  const found = Object.entries(NAME_ATTRIBUTES).map(
    ([short, id]) => [short, all.find(({ type }) => type === id)] as const,
  )
  return Object.fromEntries(found.flatMap(([short, each]) => (each ? [[short, String(each.value)]] : [])))
}

/** Salt's hash of a name, which is of its bytes as they are. OpenSSL's is of a canonical form. */
export function nameHash(name: Name): string {
  return colonHex(hash('sha1', encode(name), 'buffer').subarray(0, 4).reverse())
}
