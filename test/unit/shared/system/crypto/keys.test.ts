import nacl from 'tweetnacl'
import { expect, test } from 'vitest'
import { formatKey, KeyPair, parseKey, seal, unseal, z85 } from '../../../../../shared/system/crypto/keys.ts'

test("keys and boxes are NaCl's own", () => {
  const [ours, theirs] = [new KeyPair(), nacl.box.keyPair()]
  expect(new Uint8Array(ours.publicKey)).toEqual(nacl.box.keyPair.fromSecretKey(ours.secretKey).publicKey)
  const sealed = seal(Uint8Array.of(1, 2, 3), ours.sharedKey(theirs.publicKey))
  expect(nacl.box.open(sealed.subarray(24), sealed.subarray(0, 24), ours.publicKey, theirs.secretKey)).toEqual(
    Uint8Array.of(1, 2, 3),
  )
})

test('a changed or short box does not open', () => {
  const key = new Uint8Array(32)
  const sealed = seal(Uint8Array.of(1), key)
  sealed[sealed.length - 1] ^= 1
  expect([unseal(sealed, key), unseal(sealed.subarray(0, 5), key)]).toEqual([undefined, undefined])
})

test('Z85 gives the example of its specification', () => {
  expect(z85(Buffer.from('864fd26fb559f75b', 'hex'))).toBe('HelloWorld')
})

test('a secret key is not taken for a public one', () => {
  const { secretKey } = new KeyPair()
  expect(parseKey('secret', formatKey('secret', secretKey).replace('\n', '\r\n'), 'f')).toEqual(secretKey)
  expect(() => parseKey('public', formatKey('secret', secretKey), 'f')).toThrow('f is not a Brine public key')
})

test('no two boxes share a nonce, however many are sealed', () => {
  const key = new Uint8Array(32)
  const nonces = Array.from({ length: 1000 }, () => Buffer.from(seal(Uint8Array.of(1), key)).toString('hex', 0, 24))
  expect(new Set(nonces).size).toBe(nonces.length)
})
