import { createHash, createHmac, hash } from 'node:crypto'
import type { Value } from '../../../data/values/value.ts'
import { type Native, native } from '../../jinja/values/native.ts'
import { bytesOf } from './text.ts'

/** Salt's own namespace: the same text must give the same UUID under both. */
const UUID_NAMESPACE = Buffer.from('91633ebf1c865e33935a28061f4b480e', 'hex')

function digestFilter(algorithm: string): Native {
  return native(['instr'], (value) => hash(algorithm, bytesOf(value)))
}

function sign(message: Value, secret: Value): Buffer {
  return createHmac('sha256', bytesOf(secret)).update(bytesOf(message)).digest()
}

function uuidVersion5(name: Value): string {
  const bytes = createHash('sha1').update(UUID_NAMESPACE).update(bytesOf(name)).digest()
  bytes.writeUInt8((bytes.readUInt8(6) & 0x0f) | 0x50, 6)
  bytes.writeUInt8((bytes.readUInt8(8) & 0x3f) | 0x80, 8)
  return bytes.toString('hex', 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
}

export const DIGEST_FILTERS = {
  md5: digestFilter('md5'),
  sha1: digestFilter('sha1'),
  sha256: digestFilter('sha256'),
  sha512: digestFilter('sha512'),
  hmac: native(
    ['string', 'shared_secret', 'challenge_hmac'],
    (message, secret, challenge) => sign(message, secret).toString('base64') === bytesOf(challenge).toString(),
  ),
  hmac_compute: native(['string', 'shared_secret'], (message, secret) => sign(message, secret).toString('hex')),
  uuid: native(['val'], uuidVersion5),
}
