// PKCS #12 (RFC 7292): a key and its certificates in one file, under one passphrase.
import { createCipheriv, createDecipheriv, createHmac, hash, pbkdf2Sync, randomBytes } from 'node:crypto'
import * as asn1 from 'asn1js'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import {
  bytesOf,
  childrenOf,
  encode,
  integer,
  integerOf,
  octets,
  octetsOf,
  oid,
  oidOf,
  sequence,
  setOf,
  tagged,
  textOf,
  tryParse,
  verbatim,
} from './der.ts'

export interface Pkcs12 {
  /** Unencrypted PKCS #8. */
  readonly key?: Buffer
  /** The key's own comes first. */
  readonly certificates: readonly Buffer[]
  readonly friendlyName?: string
}

const OIDS = {
  data: '1.2.840.113549.1.7.1',
  encryptedData: '1.2.840.113549.1.7.6',
  keyBag: '1.2.840.113549.1.12.10.1.1',
  shroudedKeyBag: '1.2.840.113549.1.12.10.1.2',
  certificateBag: '1.2.840.113549.1.12.10.1.3',
  x509Certificate: '1.2.840.113549.1.9.22.1',
  friendlyName: '1.2.840.113549.1.9.20',
  localKeyId: '1.2.840.113549.1.9.21',
  tripleDes: '1.2.840.113549.1.12.1.3',
  pbes2: '1.2.840.113549.1.5.13',
  pbkdf2: '1.2.840.113549.1.5.12',
  aes256: '2.16.840.1.101.3.4.1.42',
}
const SHA1 = { name: 'sha1', id: '1.3.14.3.2.26', hmacId: '1.2.840.113549.2.7', blockBytes: 64 }
const SHA256 = { name: 'sha256', id: '2.16.840.1.101.3.4.2.1', hmacId: '1.2.840.113549.2.9', blockBytes: 64 }
const DIGESTS = [
  SHA1,
  SHA256,
  { name: 'sha384', id: '2.16.840.1.101.3.4.2.2', hmacId: '1.2.840.113549.2.10', blockBytes: 128 },
  { name: 'sha512', id: '2.16.840.1.101.3.4.2.3', hmacId: '1.2.840.113549.2.11', blockBytes: 128 },
]
const CIPHERS = new Map([
  ['2.16.840.1.101.3.4.1.2', { name: 'aes-128-cbc', keyBytes: 16 }],
  ['2.16.840.1.101.3.4.1.22', { name: 'aes-192-cbc', keyBytes: 24 }],
  [OIDS.aes256, { name: 'aes-256-cbc', keyBytes: 32 }],
  ['1.2.840.113549.3.7', { name: 'des-ede3-cbc', keyBytes: 24 }],
])
const PURPOSE = { key: 1, iv: 2, mac: 3 }
const ROUNDS = { encryption: 20_000, mac: 2048, most: 1_000_000 }

type Digest = typeof SHA1
type Node = asn1.BaseBlock | undefined

export function isPkcs12(data: Buffer): boolean {
  const [version, contents] = childrenOf(tryParse(data))
  return version instanceof asn1.Integer && oidOf(childrenOf(contents)[0]) === OIDS.data
}

/** Undefined if the passphrase is not the file's. That of a file with none is empty. */
export function readPkcs12(data: Buffer, passphrase: string): Pkcs12 | undefined {
  const [, outer, mac] = childrenOf(tryParse(data))
  const safe = octetsOf(contentOf(outer))
  if (mac !== undefined && !isAuthentic(safe, mac, passphrase)) return undefined
  const bags = childrenOf(tryParse(safe)).flatMap((part) => {
    if (oidOf(childrenOf(part)[0]) === OIDS.data) return childrenOf(tryParse(octetsOf(contentOf(part))))
    const [, scheme, encrypted] = childrenOf(childrenOf(contentOf(part))[1])
    return childrenOf(tryParse(decrypt(scheme, encrypted, passphrase)))
  })
  const ofType = (type: string) => bags.filter((bag) => oidOf(childrenOf(bag)[0]) === type)
  const [plain] = ofType(OIDS.keyBag).map(contentOf)
  const [shrouded] = ofType(OIDS.shroudedKeyBag).map((bag) => childrenOf(contentOf(bag)))
  const isKeys = (bag: Node): number => Number(attributeOf(bag, OIDS.localKeyId) !== undefined)
  const certificates = ofType(OIDS.certificateBag).sort((a, b) => isKeys(b) - isKeys(a))
  return {
    key: shrouded ? decrypt(shrouded[0], shrouded[1], passphrase) : plain && bytesOf(plain),
    certificates: certificates.map((bag) => octetsOf(contentOf(contentOf(bag)))),
    friendlyName: textOf(attributeOf(certificates[0], OIDS.friendlyName)),
  }
}

/** With `compatible`, it is encrypted with Triple DES and SHA-1, for readers that know nothing newer. */
export function writePkcs12(contents: Pkcs12 & { key: Buffer }, passphrase = '', compatible = false): Buffer {
  const { key, certificates, friendlyName } = contents
  const [own] = certificates
  const attributes = [
    ...(friendlyName ? [sequence(oid(OIDS.friendlyName), setOf(new asn1.BmpString({ value: friendlyName })))] : []),
    ...(own ? [sequence(oid(OIDS.localKeyId), setOf(octets(hash('sha1', own, 'buffer'))))] : []),
  ].sort((a, b) => encode(a).compare(encode(b)))
  const bag = (type: string, value: asn1.BaseBlock, isOwn = true) =>
    sequence(oid(type), tagged(0, value), ...(isOwn && attributes.length > 0 ? [setOf(...attributes)] : []))
  const asData = (bytes: Buffer) => sequence(oid(OIDS.data), tagged(0, octets(bytes)))

  function asEncryptedData(bytes: Buffer): asn1.BaseBlock {
    const { scheme, encrypted } = encrypt(bytes, passphrase, compatible)
    const content = new asn1.Primitive({ idBlock: { tagClass: 3, tagNumber: 0 }, valueHex: encrypted })
    return sequence(oid(OIDS.encryptedData), tagged(0, sequence(integer(0), sequence(oid(OIDS.data), scheme, content))))
  }

  function keyBag(): asn1.BaseBlock {
    if (passphrase === '') return bag(OIDS.keyBag, verbatim(key))
    const { scheme, encrypted } = encrypt(key, passphrase, compatible)
    return bag(OIDS.shroudedKeyBag, sequence(scheme, octets(encrypted)))
  }

  const certificateBags = certificates.map((der, index) =>
    bag(OIDS.certificateBag, sequence(oid(OIDS.x509Certificate), tagged(0, octets(der))), index === 0),
  )
  const wrap = passphrase === '' ? asData : asEncryptedData
  const parts = own === undefined ? [] : [wrap(encode(sequence(...certificateBags)))]
  const safe = encode(sequence(...parts, asData(encode(sequence(keyBag())))))

  const [digest, salt] = [compatible ? SHA1 : SHA256, randomBytes(16)]
  const mac = macOf(safe, digest, asBmp(passphrase), salt, ROUNDS.mac)
  const signed = sequence(sequence(oid(digest.id), new asn1.Null()), octets(mac))
  return encode(sequence(integer(3), asData(safe), sequence(signed, octets(salt), integer(ROUNDS.mac))))
}

/** The value of a sequence of a type and a tagged value. */
function contentOf(node: Node): Node {
  return childrenOf(childrenOf(node)[1])[0]
}

function attributeOf(bag: Node, type: string): Node {
  return contentOf(childrenOf(childrenOf(bag)[2]).find((attribute) => oidOf(childrenOf(attribute)[0]) === type))
}

function isAuthentic(safe: Buffer, mac: Node, passphrase: string): boolean {
  const [signed, salt, rounds] = childrenOf(mac)
  const [algorithm, expected] = childrenOf(signed)
  const digest = DIGESTS.find(({ id }) => id === oidOf(childrenOf(algorithm)[0])) ?? unsupported()
  // Programs differ on how no passphrase is encoded.
  const forms = passphrase === '' ? [asBmp(''), Buffer.alloc(0)] : [asBmp(passphrase)]
  return forms.some((form) => macOf(safe, digest, form, octetsOf(salt), roundsOf(rounds)).equals(octetsOf(expected)))
}

function macOf(safe: Buffer, digest: Digest, password: Buffer, salt: Buffer, rounds: number): Buffer {
  const length = hash(digest.name, '', 'buffer').length
  const key = derive({ digest, password, salt, rounds }, PURPOSE.mac, length)
  return createHmac(digest.name, key).update(safe).digest()
}

function encrypt(plain: Buffer, passphrase: string, compatible: boolean) {
  const stretching = [octets(randomBytes(16)), integer(ROUNDS.encryption)]
  const derivation = sequence(oid(OIDS.pbkdf2), sequence(...stretching, sequence(oid(SHA256.hmacId), new asn1.Null())))
  const scheme = compatible
    ? sequence(oid(OIDS.tripleDes), sequence(...stretching))
    : sequence(oid(OIDS.pbes2), sequence(derivation, sequence(oid(OIDS.aes256), octets(randomBytes(16)))))
  const cipher = createCipheriv(...cipherOf(scheme, passphrase))
  return { scheme, encrypted: Buffer.concat([cipher.update(plain), cipher.final()]) }
}

function decrypt(scheme: Node, encrypted: Node, passphrase: string): Buffer {
  const cipher = createDecipheriv(...cipherOf(scheme, passphrase))
  try {
    return Buffer.concat([cipher.update(octetsOf(encrypted)), cipher.final()])
  } catch {
    throw new BrineError('invalid', 'the passphrase does not decrypt all of the PKCS #12 data')
  }
}

function cipherOf(scheme: Node, passphrase: string): [name: string, key: Buffer, iv: Buffer] {
  const [type, parameters] = childrenOf(scheme)
  const [first, second] = childrenOf(parameters)
  if (oidOf(type) === OIDS.tripleDes) {
    const input = { digest: SHA1, password: asBmp(passphrase), salt: octetsOf(first), rounds: roundsOf(second) }
    return ['des-ede3-cbc', derive(input, PURPOSE.key, 24), derive(input, PURPOSE.iv, 8)]
  }
  const [derivation, settings] = childrenOf(first)
  if (oidOf(type) !== OIDS.pbes2 || oidOf(derivation) !== OIDS.pbkdf2) unsupported()
  const [salt, rounds, ...optional] = childrenOf(settings)
  const [cipherId, iv] = childrenOf(second)
  const hmac = oidOf(childrenOf(optional.at(-1))[0]) ?? SHA1.hmacId
  const digest = DIGESTS.find(({ hmacId }) => hmacId === hmac) ?? unsupported()
  const { name, keyBytes } = CIPHERS.get(oidOf(cipherId) ?? '') ?? unsupported()
  return [name, pbkdf2Sync(passphrase, octetsOf(salt), roundsOf(rounds), keyBytes, digest.name), octetsOf(iv)]
}

interface Derivation {
  readonly digest: Digest
  readonly password: Buffer
  readonly salt: Buffer
  readonly rounds: number
}

/** The key derivation of RFC 7292, appendix B.2, which Node does not expose. */
function derive({ digest, password, salt, rounds }: Derivation, purpose: number, length: number): Buffer {
  const size = digest.blockBytes
  const repeated = (bytes: Buffer): Buffer =>
    bytes.length === 0 ? bytes : Buffer.alloc(size * Math.ceil(bytes.length / size), bytes)
  const input = Buffer.concat([repeated(salt), repeated(password)])
  let output = Buffer.alloc(0)
  while (output.length < length) {
    let block: Buffer = Buffer.concat([Buffer.alloc(size, purpose), input])
    for (let round = 0; round < rounds; round++) block = hash(digest.name, block, 'buffer')
    output = Buffer.concat([output, block])
    // Each block of the input has this, and one, added to it as a big-endian number.
    const addend = repeated(block)
    for (let at = input.length - 1, carry = 0; at >= 0; at--) {
      const sum = input.readUInt8(at) + addend.readUInt8(at % size) + (at % size === size - 1 ? 1 : carry)
      input[at] = sum & 0xff
      carry = sum >> 8
    }
  }
  return output.subarray(0, length)
}

function asBmp(passphrase: string): Buffer {
  return Buffer.from(`${passphrase}\0`, 'utf16le').swap16()
}

function roundsOf(node: Node): number {
  const rounds = node === undefined ? 1 : Number(integerOf(node))
  if (rounds < 1 || rounds > ROUNDS.most)
    throw new BrineError('limit', `PKCS #12 data may ask for 1 to ${ROUNDS.most} rounds of key derivation`)
  return rounds
}

function unsupported(): never {
  throw new BrineError('unsupported', 'PKCS #12 data must be encrypted with AES or Triple DES; convert it with openssl')
}
