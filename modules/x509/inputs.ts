import type { KeyObject } from 'node:crypto'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { ValueType } from '../../shared/data/params/types.ts'
import { isPath } from '../../shared/secrets/secret-keys.ts'
import type { FileReader } from '../files/host/reader.ts'
import { parseHex } from './formats/der.ts'
import {
  type IssuedCertificate,
  parseBundle,
  parseRequest,
  parseRevocationList,
  type Request,
  type RevocationList,
} from './formats/documents.ts'
import { parsePrivateKey, parsePublicKey, publicOf } from './formats/keys.ts'
import { type PemEntry, pemEntries } from './formats/pem.ts'

export type Input = string | Uint8Array

export const input: ValueType<Input> = {
  label: 'a path, or the data as PEM, base64, hex or bytes',
  read: (value) => (value instanceof Uint8Array || (typeof value === 'string' && value !== '') ? value : undefined),
}

const MAX_PATH_LENGTH = 255

/**
 * Reads the arguments that are either a file or its contents. Each method takes the argument's name, because an error
 * never repeats what may be a key.
 */
export class Inputs {
  constructor(private readonly files: FileReader) {}

  isFile(given: Input): given is string {
    if (typeof given !== 'string' || /[\0\n]|-----BEGIN/.test(given)) return false
    return (given.startsWith('/') || given.length <= MAX_PATH_LENGTH) && this.files.isFile(given)
  }

  /** A file that is missing throws `unavailable`, since an earlier state may be about to make it. */
  bytes(given: Input, name: string): Buffer {
    if (typeof given !== 'string' || given.includes('-----BEGIN')) return Buffer.from(given)
    const contents = this.isFile(given) ? this.files.bytes(given) : undefined
    if (contents !== undefined) return contents
    if (given.startsWith('salt://'))
      throw new BrineError('invalid', `${name} must be a file on this host, not a salt:// URL`)
    if (given.startsWith('/') || isPath(given))
      throw new BrineError('unavailable', `${name}: there is no file ${given}`)
    if (given.startsWith('b64:')) return Buffer.from(given.slice('b64:'.length), 'base64')
    return parseHex(given) ?? Buffer.from(given, 'base64')
  }

  privateKey(given: Input, passphrase: string | undefined, name: string): KeyObject {
    const stored = parsePrivateKey(this.bytes(given, name), passphrase)
    if (stored === 'locked') throw locked(name, passphrase)
    return stored?.key ?? this.#refuse(given, name, 'a private key')
  }

  /** Of a public key, a certificate, a private key or a request. */
  publicKey(given: Input, passphrase: string | undefined, name: string): KeyObject {
    const data = this.bytes(given, name)
    const bundle = parseBundle(data, passphrase)
    const plain = (bundle === 'locked' ? undefined : bundle?.certificate.publicKey) ?? parsePublicKey(data)
    if (plain !== undefined) return plain
    const stored = parsePrivateKey(data, passphrase)
    if (stored === 'locked') throw locked(name, passphrase)
    if (stored !== undefined) return publicOf(stored.key)
    return parseRequest(data)?.publicKey ?? this.#refuse(given, name, 'a key, a certificate or a request')
  }

  certificate(given: Input, name: string): IssuedCertificate {
    const bundle = parseBundle(this.bytes(given, name))
    if (bundle === 'locked') throw locked(name, undefined)
    return bundle?.certificate ?? this.#refuse(given, name, 'a certificate')
  }

  request(given: Input, name: string): Request {
    return parseRequest(this.bytes(given, name)) ?? this.#refuse(given, name, 'a certificate signing request')
  }

  revocationList(given: Input, name: string): RevocationList {
    return parseRevocationList(this.bytes(given, name)) ?? this.#refuse(given, name, 'a certificate revocation list')
  }

  /** At least one. */
  pem(given: Input, name: string): [PemEntry, ...PemEntry[]] {
    const [first, ...others] = pemEntries(this.bytes(given, name))
    return first === undefined ? this.#refuse(given, name, 'PEM') : [first, ...others]
  }

  #refuse(given: Input, name: string, expected: string): never {
    const reason = this.isFile(given) ? `${name}: ${given} does not hold` : `${name} is neither a file nor`
    throw new BrineError('invalid', `${reason} ${expected}`)
  }
}

function locked(name: string, passphrase: string | undefined): BrineError {
  return new BrineError(
    'invalid',
    passphrase ? `the passphrase does not decrypt ${name}` : `${name} needs a passphrase`,
  )
}
