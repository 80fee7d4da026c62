import { createPublicKey, generateKeyPairSync } from 'node:crypto'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { newSaltIdentity } from '../../../../../bench/simulated/salt-minion.ts'
import { toSaltArguments } from '../../../../../master/transports/salt/conversions.ts'
import { Cipher } from '../../../../../master/transports/salt/wire/cipher.ts'
import { pack, unpack, unpackRequest } from '../../../../../master/transports/salt/wire/msgpack.ts'
import { fingerprint, readPublicKey, verifyX931 } from '../../../../../master/transports/salt/wire/rsa.ts'
import { encodeMessage, greeting, MessageReader } from '../../../../../master/transports/salt/wire/zmtp.ts'
import { unlessRefused } from '../../../../../shared/base/errors/brine-error.ts'
import { fromPlain } from '../../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { float, int } from '../../../../../shared/data/values/value.ts'

const SEEDED = { seed: 4505, numRuns: 2000 }
const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex')

const { value: anyValue } = fc.letrec((tie) => ({
  key: fc.oneof(fc.string({ unit: 'grapheme' }), fc.integer(), fc.constant('__proto__')),
  value: fc.oneof(
    { maxDepth: 3 },
    tie('key'),
    fc.constantFrom(null, true, false),
    fc.bigInt(-(2n ** 63n), 2n ** 64n - 1n).map(int),
    fc.double().map(float),
    fc.uint8Array(),
    fc.array(tie('value'), { maxLength: 18 }),
    fc.array(fc.tuple(tie('key'), tie('value')), { maxLength: 18 }).map((entries) => new Dict(entries)),
  ),
}))

describe('MessagePack', () => {
  test.each([
    ['a2 ff00', "b'\\xff\\x00'"],
    ['a3 efbfbd', "'\ufffd'"],
    ['d9 02 c3a9', "'é'"],
    ['82 02 c0 01 c3', '{2: None, 1: True}'],
    ['81 92 01 02 c2', '{(1, 2): False}'],
    ['ca 3f800000', '1.0'],
    ['94 cc ff d0 80 d1 8000 d2 80000000', '[255, -128, -32768, -2147483648]'],
    ['cf ffffffffffffffff', '18446744073709551615'],
    ['c7 04 4f 92 a1 58 07', '7'],
  ])('reads %s as %s', (bytes, expected) => {
    expect(repr(unpack(hex(bytes)))).toBe(expected)
  })

  test('gives back what was packed, with the order and types of keys', () => {
    fc.assert(
      fc.property(anyValue, (value) => repr(unpack(pack(value))) === repr(value)),
      { ...SEEDED, numRuns: 500 },
    )
    const large = ['x'.repeat(70_000), Array(70_000).fill(1), new Uint8Array(70_000)]
    expect(repr(unpack(pack(large)))).toBe(repr(large))
    expect(unpack(pack(2n ** 64n))).toBe('18446744073709551616')
  })

  test('reads or refuses any bytes, and fails in no other way', () => {
    const damaged = fc.tuple(anyValue, fc.nat(), fc.nat(255)).map(([value, at, byte]) => {
      const bytes = pack(value)
      bytes[at % bytes.length] = byte
      return bytes
    })
    let refusals = 0
    const read = (bytes) => {
      if (unlessRefused(() => unpack(bytes)) === undefined) refusals++
    }
    fc.assert(fc.property(fc.oneof(damaged, fc.uint8Array({ maxLength: 40 })), read), SEEDED)
    expect(refusals).toBeGreaterThan(SEEDED.numRuns / 4)
  })

  test.each([
    [Buffer.alloc(100_000, 0x91), /nested/],
    [hex('dd ffffffff'), /ends too soon/],
    [hex('db ffffffff 00'), /ends too soon/],
    [hex('01 01'), /after its end/],
    [pack(Array(101).fill(null)), /too many values/],
  ])('refuses input past its limits (%#)', (bytes, message) => {
    expect(() => unpack(bytes, bytes.length > 1000 ? undefined : 100)).toThrow(message)
  })
})

test('the cipher opens only what its key sealed, whole, for the same nonce', () => {
  const cipher = new Cipher()
  const sealed = cipher.seal('secret', 'a'.repeat(32))
  expect(cipher.open(sealed, 'a'.repeat(32))).toBe('secret')
  expect(() => cipher.open(sealed, 'b'.repeat(32))).toThrow(/starts with/)
  expect(new Cipher().open(sealed)).toBeUndefined()
  // Each message stands alone, with an IV of its own, on every master.
  const twin = new Cipher(cipher.key)
  expect(twin.seal('secret', 'a'.repeat(32)).subarray(0, 16)).not.toEqual(sealed.subarray(0, 16))
  for (let size = 0; size < 40; size++)
    expect(new Cipher(cipher.key).open(cipher.seal('x'.repeat(size)))).toHaveLength(size)
  for (let at = 0; at < sealed.length; at++) {
    expect(cipher.open(sealed.map((byte, index) => (index === at ? byte ^ 1 : byte)))).toBeUndefined()
    expect(cipher.open(sealed.subarray(0, at))).toBeUndefined()
  }
})

describe('RSA', () => {
  const { publicKey, privateKey, token } = newSaltIdentity()

  test('takes an X9.31 signature in both its forms, and no other', () => {
    const key = readPublicKey(publicKey)
    const modulus = BigInt(`0x${Buffer.from(key.export({ format: 'jwk' }).n, 'base64url').toString('hex')}`)
    const other = hex((modulus - BigInt(`0x${token.toString('hex')}`)).toString(16).padStart(512, '0'))
    const verify = (signature) => verifyX931(key, Buffer.from('salt'), signature)
    expect([token, other].map(verify)).toEqual([true, true])
    expect([newSaltIdentity().token, Buffer.alloc(256, 0xff), Buffer.alloc(0)].map(verify)).toEqual([
      false,
      false,
      false,
    ])
  })

  test('reads a key however it was saved', () => {
    const saved = `\ufeff${publicKey.replaceAll('\n', '\r\n')}\r\n\r\n`
    expect(readPublicKey(saved).equals(createPublicKey(privateKey))).toBe(true)
    expect(fingerprint(saved)).toBe(fingerprint(publicKey))
  })

  test('refuses what is not a sound public key', () => {
    const pemOf = ({ publicKey: key }) => key.export({ type: 'spki', format: 'pem' })
    expect(() => readPublicKey(pemOf(generateKeyPairSync('rsa', { modulusLength: 1024 })))).toThrow(/1024 bits/)
    expect(() => readPublicKey(pemOf(generateKeyPairSync('ed25519')))).toThrow(/not an RSA public key/)
    expect(() => readPublicKey(privateKey.export({ type: 'pkcs1', format: 'pem' }))).toThrow(/not an RSA public key/)
  })
})

test('ZeroMQ messages are the same however the stream is cut', () => {
  const messages = [[Buffer.alloc(0), Buffer.alloc(255, 1)], [Buffer.alloc(256, 2)], [Buffer.alloc(0)]]
  const stream = Buffer.concat([greeting(2, 'web1'), ...messages.map(encodeMessage)])
  for (const size of [1, 2, 7, 13, 300, stream.length]) {
    const reader = new MessageReader(256)
    const read = []
    for (let at = 0; at < stream.length; at += size) read.push(...reader.read(stream.subarray(at, at + size)))
    expect(read).toEqual([[Buffer.from('web1')], ...messages])
    expect(reader.buffered).toBe(0)
  }
  expect(() => new MessageReader(254).read(stream)).toThrow(/more than 254 bytes/)
})

describe('jobs', () => {
  const convert = (...positional) => toSaltArguments({ positional: fromPlain(positional), named: new Dict() })

  test('an argument that a minion would take for a named one is refused', () => {
    for (const argument of ['CC=gcc make', 'é=1\n', { __kwarg__: true }])
      expect(() => convert(argument)).toThrow(/argument 1 for a named one/)
    const safe = ['a==b', 'echo a=b', '1=2', 'a=1\nb=2']
    expect(convert(...safe)).toEqual(safe)
  })
})

test("a request's result stays packed, whatever is in it", () => {
  const scalars = ['c0', 'c40161', 'c7014e00', 'ca00000000', 'cb0000000000000000', 'cc01', 'cd0001', 'ce00000001']
  const more = [
    'cf0000000000000001',
    'd0ff',
    'd1ffff',
    'd2ffffffff',
    'd3ffffffffffffffff',
    'd40100',
    'd5010000',
    'd90161',
  ]
  const generated = fc.sample(fc.jsonValue(), { seed: 4505, numRuns: 200 }).map((value) => pack(fromPlain(value)))
  const long = [Array(20).fill(1), 'x'.repeat(70_000), new Dict(Array.from({ length: 20 }, (_, n) => [n, n]))].map(pack)
  for (const result of [...[...scalars, ...more].map((hex) => Buffer.from(hex, 'hex')), ...generated, ...long]) {
    const load = unpackRequest(Buffer.concat([Buffer.of(0x82), pack('return'), result, pack('after'), pack(1)]))
    expect([Buffer.from(load.get('return')), load.get('after')]).toEqual([result, 1])
  }
})
