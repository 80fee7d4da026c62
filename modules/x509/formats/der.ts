// ASN.1 values as X.509 needs them, over the schema library.
import { AsnConvert } from '@peculiar/asn1-schema'
import * as asn1 from 'asn1js'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'

export type Bytes = ArrayBuffer | Uint8Array

/** The library's own limit would refuse a revocation list of a thousand entries. */
const LIMITS = { maxNodes: 5_000_000, maxContentLength: 64 * 2 ** 20 }

export function toBuffer(bytes: Bytes): Buffer {
  return Buffer.from(new Uint8Array(bytes))
}

export function toArrayBuffer(bytes: Bytes): ArrayBuffer {
  return new Uint8Array(toBuffer(bytes)).buffer
}

/** Encodes an instance of a schema class, or a plain ASN.1 value. */
export function encode(value: object): Buffer {
  return toBuffer(value instanceof asn1.BaseBlock ? value.toBER() : AsnConvert.serialize(value))
}

/** Undefined if the bytes are not of that schema. */
export function tryDecode<T>(bytes: Bytes, schema: new () => T): T | undefined {
  try {
    return AsnConvert.parse(toArrayBuffer(bytes), schema, { berOptions: LIMITS })
  } catch {
    return undefined
  }
}

export function decode<T>(bytes: Bytes, schema: new () => T): T {
  return tryDecode(bytes, schema) ?? malformed()
}

/** For structures that have no schema class here. Undefined if the bytes are not ASN.1. */
export function tryParse(bytes: Bytes): asn1.AsnType | undefined {
  try {
    const { offset, result } = asn1.fromBER(toArrayBuffer(bytes), LIMITS)
    return offset === -1 ? undefined : result
  } catch {
    return undefined
  }
}

function malformed(): never {
  throw new BrineError('invalid', 'the data is not the ASN.1 structure that belongs there')
}

type Node = asn1.BaseBlock | undefined

export function childrenOf(node: Node): asn1.BaseBlock[] {
  return node instanceof asn1.Constructed ? node.valueBlock.value : []
}

export function oidOf(node: Node): string | undefined {
  return node instanceof asn1.ObjectIdentifier ? node.getValue() : undefined
}

export function integerOf(node: Node): bigint {
  return node instanceof asn1.Integer ? node.toBigInt() : malformed()
}

export function textOf(node: Node): string | undefined {
  return node instanceof asn1.BaseStringBlock ? node.getValue() : undefined
}

/** Also of an octet string that is implicitly tagged, or in pieces. */
export function octetsOf(node: Node): Buffer {
  if (node?.idBlock.isConstructed) return Buffer.concat((node as asn1.Constructed).valueBlock.value.map(octetsOf))
  return node instanceof asn1.OctetString || node instanceof asn1.Primitive
    ? toBuffer(node.valueBlock.valueHexView)
    : malformed()
}

/** The bytes that a node was read from. */
export function bytesOf(node: Node): Buffer {
  return node === undefined ? malformed() : toBuffer(node.valueBeforeDecodeView)
}

/** Bytes that are encoded already, and must go in as they are, because they are signed. */
class Verbatim extends asn1.BaseBlock {
  constructor(private readonly bytes: Bytes) {
    super()
  }

  override toBER(_sizeOnly?: boolean, writer?: asn1.ViewWriter): ArrayBuffer {
    const buffer = toArrayBuffer(this.bytes)
    writer?.write(buffer)
    return buffer
  }
}

export const sequence = (...value: asn1.BaseBlock[]) => new asn1.Sequence({ value })
export const setOf = (...value: asn1.BaseBlock[]) => new asn1.Set({ value })
export const oid = (value: string) => new asn1.ObjectIdentifier({ value })
export const integer = (value: number | bigint) => asn1.Integer.fromBigInt(value)
export const octets = (bytes: Bytes) => new asn1.OctetString({ valueHex: toArrayBuffer(bytes) })
export const verbatim = (bytes: Bytes): asn1.BaseBlock => new Verbatim(bytes)
export const tagged = (tagNumber: number, ...value: asn1.BaseBlock[]) =>
  new asn1.Constructed({ idBlock: { tagClass: 3, tagNumber }, value })

export function requireOid(text: string): string {
  if (!/^(?:[01]\.[1-3]?\d|2\.\d+)(?:\.\d+)*$/.test(text)) throw new BrineError('invalid', `'${text}' is not an OID`)
  return text
}

/** A serial number's contents. */
export function fromSerial(serial: bigint): ArrayBuffer {
  return toArrayBuffer(integer(serial).valueBlock.valueHexView)
}

export function toSerial(contents: Bytes): bigint {
  return new asn1.Integer({ valueHex: toArrayBuffer(contents) }).toBigInt()
}

/** As `0A:1B`. */
export function colonHex(value: Bytes | bigint): string {
  const digits = typeof value === 'bigint' ? value.toString(16) : toBuffer(value).toString('hex')
  return (digits.length % 2 === 0 ? digits : `0${digits}`).toUpperCase().replace(/..(?!$)/g, '$&:')
}

/** Undefined if it is not pairs of hex digits, with or without colons. */
export function parseHex(text: string): Buffer | undefined {
  const digits = text.replace(/[:\s]/g, '')
  return digits.length % 2 === 0 && /^[\da-f]+$/i.test(digits) ? Buffer.from(digits, 'hex') : undefined
}
