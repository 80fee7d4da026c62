// The names in subjectAltName and its like: `DNS:example.com`, `IP:10.0.0.1`, `email:`, `URI:`, `RID:`, `dirName:`, `otherName:`.
import { domainToASCII } from 'node:url'
import { GeneralName, OtherName } from '@peculiar/asn1-x509'
import * as asn1 from 'asn1js'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { isInt, type Value } from '../../../shared/data/values/value.ts'
import {
  type Address,
  firstAddress,
  ipVersion,
  parseAddress,
  parseNetwork,
} from '../../../shared/system/network/address.ts'
import {
  encode,
  integer,
  octets,
  parseHex,
  requireOid,
  textOf,
  toArrayBuffer,
  toBuffer,
  tryParse,
} from '../formats/der.ts'
import { formatName, toName } from '../formats/names.ts'
import { pairsOf } from './notation.ts'

const MAX_DOMAIN_LENGTH = 253

/** In a constraint, a name stands for all that are below it: a network, or a domain that may begin with a dot. */
export function toGeneralNames(value: Value, isConstraint = false): GeneralName[] {
  return pairsOf(value).map(([type, name]) => toGeneralName(type, name, isConstraint))
}

export function toGeneralName(type: string, name: Value, isConstraint = false): GeneralName {
  const written = (): string => readAs(text, name === true ? null : name, `what follows '${type}:'`)
  switch (type.toLowerCase()) {
    case 'dns':
      return new GeneralName({ dNSName: toDomain(written(), isConstraint) })
    case 'ip':
    case 'ip address':
      return new GeneralName({ iPAddress: isConstraint ? toNetwork(written()) : toAddress(written()) })
    case 'email':
      return new GeneralName({ rfc822Name: toMailbox(written(), isConstraint) })
    case 'uri':
      return new GeneralName({ uniformResourceIdentifier: isConstraint ? toDomain(written(), true) : toUri(written()) })
    case 'rid':
      return new GeneralName({ registeredID: requireOid(written()) })
    case 'dirname':
      return new GeneralName({ directoryName: toName(name) })
    case 'othername':
      return new GeneralName({ otherName: toOtherName(name) })
    default:
      throw new BrineError(
        'invalid',
        `'${type}' is no type of name; write DNS:, IP:, email:, URI:, RID:, dirName: or otherName:`,
      )
  }
}

function toDomain(written: string, isConstraint: boolean): string {
  const labels = written
    .split(/[.\u3002\uff0e\uff61]/)
    .map((label) => (/[^ -~]/.test(label) ? domainToASCII(label) : label))
  const checked = isConstraint && written.startsWith('.') ? labels.slice(1) : labels
  const form = isConstraint ? /^(?!-)[\w-]{1,63}(?<!-)$/ : /^(?!-)[\w*-]{1,63}(?<!-)$/
  const domain = labels.join('.')
  if (domain.length > MAX_DOMAIN_LENGTH || !checked.every((label) => form.test(label)))
    throw new BrineError('invalid', `'${written}' is not a domain name that can stand here`)
  return domain
}

function toAddress(written: string): string {
  const address = parseAddress(written)
  if (address === undefined) throw new BrineError('invalid', `'${written}' is not an IP address`)
  return inFull(address)
}

function toNetwork(written: string): string {
  const network = parseNetwork(written)
  if (network === undefined || firstAddress(network).value !== network.value)
    throw new BrineError('invalid', `'${written}' is not a network, such as 10.0.0.0/8`)
  return `${inFull(network)}/${network.prefix}`
}

/** With no part left out, and none of an IPv6 address in decimal. */
function inFull({ version, value }: Address): string {
  const digits = value.toString(16).padStart(version === 4 ? 8 : 32, '0')
  return version === 4 ? Buffer.from(digits, 'hex').join('.') : digits.replace(/.{4}(?!$)/g, '$&:')
}

function toMailbox(written: string, isConstraint: boolean): string {
  const [, user, domain = ''] = /^([ -~]+)@([^@]+)$/.exec(written) ?? []
  if (user !== undefined) return `${user}@${toDomain(domain, false)}`
  if (isConstraint) return toDomain(written, true)
  throw new BrineError('invalid', `'${written}' is not an email address with an ASCII user name`)
}

/** It is kept as it is written, but for what is not ASCII. `URL` would also add a slash, or drop a port. */
function toUri(written: string): string {
  const [, start, host = '', rest = ''] =
    /^([a-z][a-z\d+.-]*:(?:\/\/(?:[^/?#@]*@)?)?)(.*?)((?:[:/?#].*)?)$/is.exec(written) ?? []
  if (start === undefined || /%(?![\da-f]{2})/i.test(written))
    throw new BrineError('invalid', `'${written}' is not a URI, such as http://example.com/ca.crl`)
  const isDomain = /[/@]$/.test(start) && /[^ -~]/.test(host)
  return `${start}${isDomain ? toDomain(host, false) : host}${rest}`.replace(
    /[^!-~]+|["<>\\^`{|}]/g,
    encodeURIComponent,
  )
}

function toOtherName(given: Value): OtherName {
  const named = (type: Value, der: Uint8Array) =>
    new OtherName({ typeId: requireOid(str(type)), value: toArrayBuffer(der) })
  if (given instanceof Dict && given.has('oid') && (given.has('der') || given.has('value')))
    return named(
      given.get('oid') ?? '',
      given.has('der') ? toDer(given.get('der') ?? '') : encodePlain(given.get('value') ?? null),
    )
  const [, type, value = ''] = /^([^;]+);(?:FORMAT:UTF8,)?UTF8(?:STRING)?:(.*)$/is.exec(str(given)) ?? []
  if (type === undefined)
    throw new BrineError('invalid', "an otherName is OID;UTF8:text, or a dict with 'oid', and 'value' or 'der'")
  return named(type, encodePlain(value))
}

function toDer(given: Value): Uint8Array {
  const [, form, digits = ''] = /^(hex|b64):(.*)$/s.exec(str(given)) ?? []
  const der = given instanceof Uint8Array ? given : form === 'hex' ? parseHex(digits) : Buffer.from(digits, 'base64')
  if (der === undefined || tryParse(der) === undefined)
    throw new BrineError('invalid', "the 'der' of an otherName must be DER, as bytes or after hex: or b64:")
  return der
}

function encodePlain(value: Value): Buffer {
  if (value === null) return encode(new asn1.Null())
  if (typeof value === 'boolean') return encode(new asn1.Boolean({ value }))
  if (value instanceof Uint8Array) return encode(octets(value))
  if (isInt(value)) return encode(integer(value))
  return encode(new asn1.Utf8String({ value: readAs(text, value, "the 'value' of an otherName") }))
}

export function formatGeneralName(name: GeneralName): string {
  const { dNSName, iPAddress, rfc822Name, uniformResourceIdentifier, registeredID, directoryName, otherName } = name
  if (dNSName !== undefined) return `DNS:${dNSName}`
  if (iPAddress !== undefined)
    return `IP:${iPAddress.replace(/^[^/]+/, (host) => (ipVersion(host) ? toAddress(host) : host))}`
  if (rfc822Name !== undefined) return `email:${rfc822Name}`
  if (uniformResourceIdentifier !== undefined) return `URI:${uniformResourceIdentifier}`
  if (registeredID !== undefined) return `RID:${registeredID}`
  if (directoryName !== undefined) return `dirName:${formatName(directoryName)}`
  if (otherName === undefined) return `<hex:${encode(name).toString('hex')}>`
  // The library reads ASN.1's NULL as null.
  const der = toBuffer(otherName.value ?? encodePlain(null))
  const value = tryParse(der)
  const shown = value instanceof asn1.Utf8String ? `UTF8:${textOf(value)}` : `<hex:${der.toString('hex')}>`
  return `otherName:${otherName.typeId};${shown}`
}
