import { isUtf8 } from 'node:buffer'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { float, int, PyObject, Tuple, type Value, WholeFloat } from '../../../../shared/data/values/value.ts'
import { deeper } from '../../../../shared/data/values/walk.ts'

/** One byte can stand for a whole dict, so a limit on bytes alone does not bound memory. */
const MAX_VALUES = 2_000_000
const LONG_STRING = 256
const EXTENSION = { dateTime: 78, constant: 79 } as const

/**
 * Reads MessagePack as Salt writes it. Salt packs bytes as strings, so a string that is not UTF-8 is bytes, which
 * msgpackr would ruin. A date and time becomes ISO 8601 text.
 */
export function unpack(bytes: Uint8Array, maxValues = MAX_VALUES): Value {
  return new Reader(asBuffer(bytes), maxValues).whole()
}

/** Reads a request's load, but leaves its `return` as packed bytes: a result may be huge, and is read elsewhere. */
export function unpackRequest(bytes: Uint8Array): Value {
  return new Reader(asBuffer(bytes), MAX_VALUES, 'return').whole()
}

export function pack(value: Value): Buffer {
  const writer = new Writer()
  writer.value(value, 0)
  return writer.buffer.subarray(0, writer.at)
}

export function packKey(key: Value): Buffer {
  return pack(checkedKey(key))
}

/** A dict whose keys and values are packed already. */
export function packEntries(entries: readonly (readonly [key: Uint8Array, value: Uint8Array])[]): Buffer {
  const writer = new Writer()
  writer.dictHead(entries.length)
  return Buffer.concat([writer.buffer.subarray(0, writer.at), ...entries.flat()])
}

function checkedKey(key: Value): Value {
  if (key instanceof Tuple) throw new BrineError('unsupported', 'a Salt minion cannot read a tuple as a key')
  return key
}

/** The bytes that Salt sent, whether or not they happened to be UTF-8. */
export function asBuffer(value: string | Uint8Array): Buffer {
  return typeof value === 'string' ? Buffer.from(value) : Buffer.from(value.buffer, value.byteOffset, value.length)
}

function malformed(reason: string): BrineError {
  return new BrineError('invalid', `malformed MessagePack: ${reason}`)
}

class Reader {
  at = 0

  constructor(
    private readonly bytes: Buffer,
    private valuesLeft: number,
    /** The key of the outermost dict whose value stays packed. */
    private readonly packedKey?: string,
  ) {}

  whole(): Value {
    const value = this.value(0)
    if (this.at !== this.bytes.length) throw malformed('there is more after its end')
    return value
  }

  value(depth: number): Value {
    if (this.valuesLeft-- === 0) throw new BrineError('limit', 'the message holds too many values')
    const type = this.#unsigned(1)
    if (type < 0x80) return type
    if (type < 0x90) return this.#dict(type - 0x80, depth)
    if (type < 0xa0) return this.#list(type - 0x90, depth)
    if (type < 0xc0) return this.#string(type - 0xa0)
    if (type >= 0xe0) return type - 0x100
    if (type === 0xc0) return null
    if (type === 0xc1) throw malformed('unknown type')
    if (type <= 0xc3) return type === 0xc3
    if (type <= 0xc6) return new Uint8Array(this.#take(this.#unsigned(2 ** (type - 0xc4))))
    if (type <= 0xc9) return this.#extension(this.#unsigned(2 ** (type - 0xc7)), depth)
    if (type === 0xca) return float(this.#take(4).readFloatBE())
    if (type === 0xcb) return float(this.#take(8).readDoubleBE())
    if (type <= 0xce) return this.#unsigned(2 ** (type - 0xcc))
    if (type === 0xcf) return int(this.#take(8).readBigUInt64BE())
    if (type <= 0xd2) return this.#signed(2 ** (type - 0xd0))
    if (type === 0xd3) return int(this.#take(8).readBigInt64BE())
    if (type <= 0xd8) return this.#extension(2 ** (type - 0xd4), depth)
    if (type <= 0xdb) return this.#string(this.#unsigned(2 ** (type - 0xd9)))
    if (type <= 0xdd) return this.#list(this.#unsigned(type === 0xdc ? 2 : 4), depth)
    return this.#dict(this.#unsigned(type === 0xde ? 2 : 4), depth)
  }

  /** The bytes of the next value, of which nothing is built. */
  #packed(): Uint8Array {
    const start = this.at
    for (let left = 1; left > 0; left--) {
      const type = this.#unsigned(1)
      if (type < 0x80 || type >= 0xe0) continue
      if (type < 0x90) left += 2 * (type - 0x80)
      else if (type < 0xa0) left += type - 0x90
      else if (type >= 0xde) left += 2 * this.#unsigned(type === 0xde ? 2 : 4)
      else if (type >= 0xdc) left += this.#unsigned(type === 0xdc ? 2 : 4)
      else this.#skip(this.#scalarLength(type))
    }
    return new Uint8Array(this.bytes.subarray(start, this.at))
  }

  #scalarLength(type: number): number {
    if (type < 0xc0) return type - 0xa0
    if (type <= 0xc3) return 0
    if (type <= 0xc6) return this.#unsigned(2 ** (type - 0xc4))
    if (type <= 0xc9) return this.#unsigned(2 ** (type - 0xc7)) + 1
    if (type <= 0xcb) return type === 0xca ? 4 : 8
    if (type <= 0xd3) return 2 ** (type % 4)
    if (type <= 0xd8) return 2 ** (type - 0xd4) + 1
    return this.#unsigned(2 ** (type - 0xd9))
  }

  /** Gives where the bytes start. */
  #skip(length: number): number {
    if (length > this.bytes.length - this.at) throw malformed('it ends too soon')
    this.at += length
    return this.at - length
  }

  #take(length: number): Buffer {
    return this.bytes.subarray(this.#skip(length), this.at)
  }

  #unsigned(length: number): number {
    return this.bytes.readUIntBE(this.#skip(length), length)
  }

  #signed(length: number): number {
    return this.bytes.readIntBE(this.#skip(length), length)
  }

  #string(length: number): string | Uint8Array {
    const start = this.#skip(length)
    // Long ciphertext is told from text within a few bytes, and decoding it would take far longer.
    if (length > LONG_STRING && !isUtf8(this.bytes.subarray(start, this.at)))
      return new Uint8Array(this.bytes.subarray(start, this.at))
    const text = this.bytes.toString('utf8', start, this.at)
    if (!text.includes('\ufffd')) return text
    const raw = this.bytes.subarray(start, this.at)
    return isUtf8(raw) ? text : new Uint8Array(raw)
  }

  #list(length: number, depth: number): Value[] {
    const inner = deeper(depth)
    const items: Value[] = []
    while (items.length < length) items.push(this.value(inner))
    return items
  }

  #dict(size: number, depth: number): Dict {
    const inner = deeper(depth)
    const dict = new Dict()
    for (let read = 0; read < size; read++) {
      const key = asKey(this.value(inner))
      dict.set(key, depth === 0 && key === this.packedKey ? this.#packed() : this.value(inner))
    }
    return dict
  }

  #extension(length: number, depth: number): Value {
    const code = this.#signed(1)
    if (code === EXTENSION.constant) {
      const end = this.at + length
      const pair = this.value(deeper(depth))
      if (this.at !== end || !Array.isArray(pair)) throw malformed('a constant is not a name and a value')
      return pair[1] ?? pair[0] ?? null
    }
    const data = this.#take(length)
    if (code !== EXTENSION.dateTime) return new Uint8Array(data)
    return data.toString().replace(/^(\d{4})(\d\d)(\d\d)T/, '$1-$2-$3T')
  }
}

/** A list in a key's place was a tuple before it was packed. */
function asKey(value: Value): Value {
  if (value instanceof Dict) throw malformed('a dict is used as a key')
  return Array.isArray(value) ? new Tuple(value.map(asKey)) : value
}

class Writer {
  buffer = Buffer.allocUnsafe(512)
  at = 0

  value(value: Value, depth: number): void {
    if (typeof value === 'string') this.#string(value)
    else if (value === null) this.#head(0xc0)
    else if (typeof value === 'boolean') this.#head(value ? 0xc3 : 0xc2)
    else if (typeof value === 'number') this.#number(value)
    else if (typeof value === 'bigint') this.#long(value)
    else if (value instanceof WholeFloat) this.#float(value.value)
    else if (value instanceof Uint8Array) this.#bytes(value)
    else if (value instanceof PyObject) this.value(value.toData(), deeper(depth))
    else if (value instanceof Dict) this.#dict(value, deeper(depth))
    else this.#list(value instanceof Tuple ? value.items : value, deeper(depth))
  }

  /** Writes a type, and makes room for the `length` bytes after it. */
  #head(type: number, length = 0): void {
    this.#reserve(1 + length)
    this.buffer[this.at++] = type
  }

  #reserve(length: number): void {
    if (this.at + length <= this.buffer.length) return
    const larger = Buffer.allocUnsafe(2 * this.at + length)
    this.buffer.copy(larger, 0, 0, this.at)
    this.buffer = larger
  }

  /** The type for 32 bits always follows the one for 16. */
  #sized(type16: number, size: number): void {
    const width = size < 2 ** 16 ? 2 : 4
    this.#head(width === 2 ? type16 : type16 + 1, width)
    this.at = this.buffer.writeUIntBE(size, this.at, width)
  }

  #string(text: string): void {
    const length = Buffer.byteLength(text)
    if (length < 32) this.#head(0xa0 + length)
    else this.#sized(0xda, length)
    this.#reserve(length)
    this.at += this.buffer.write(text, this.at)
  }

  #bytes(bytes: Uint8Array): void {
    this.#sized(0xc5, bytes.length)
    this.#reserve(bytes.length)
    this.buffer.set(bytes, this.at)
    this.at += bytes.length
  }

  #number(value: number): void {
    if (!Number.isSafeInteger(value)) this.#float(value)
    else if (value >= -32 && value < 128) this.#head(value & 0xff)
    else if (value >= 0 && value < 2 ** 32) this.#sized(0xcd, value)
    else this.#long(BigInt(value))
  }

  #float(value: number): void {
    this.#head(0xcb, 8)
    this.at = this.buffer.writeDoubleBE(value, this.at)
  }

  /** As in Salt, what does not fit in 64 bits travels as text. */
  #long(value: bigint): void {
    if (value >= 2n ** 64n || value < -(2n ** 63n)) {
      this.#string(String(value))
    } else {
      this.#head(value < 0 ? 0xd3 : 0xcf, 8)
      this.at = this.buffer.writeBigUInt64BE(BigInt.asUintN(64, value), this.at)
    }
  }

  #list(items: readonly Value[], depth: number): void {
    if (items.length < 16) this.#head(0x90 + items.length)
    else this.#sized(0xdc, items.length)
    for (const item of items) this.value(item, depth)
  }

  dictHead(size: number): void {
    if (size < 16) this.#head(0x80 + size)
    else this.#sized(0xde, size)
  }

  #dict(dict: Dict, depth: number): void {
    this.dictHead(dict.size)
    dict.forEach((item, key) => {
      this.value(checkedKey(key), depth)
      this.value(item, depth)
    })
  }
}
