import { createHash, type KeyObject, sign } from 'node:crypto'
import { workerData } from 'node:worker_threads'
import { BrineError, messageOf } from '../../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { serveParent } from '../../../../shared/system/process/worker-thread.ts'
import type { Admission, RsaTask } from '../rsa-thread.ts'
import { pack, unpack } from '../wire/msgpack.ts'
import { decrypt, encrypt, readPublicKey, SIGNING_HASHES, signX931 } from '../wire/rsa.ts'

const privateKey = workerData as KeyObject

/** The minion's token is a key in base64. Anything else is not given back, so that nobody can have the master decrypt at will. */
const TOKEN = /^[A-Za-z0-9+/]{75}=$/

function admit({ minionKey, encryption, signing, publishKey, sessionKey, token, fields }: Admission): Uint8Array {
  const key = readPublicKey(minionKey)
  const toMinion = (text: string): Buffer => encrypt(key, Buffer.from(text), encryption)
  const reply = unpack(fields)
  if (!(reply instanceof Dict)) throw new BrineError('invalid', 'the fields of a sign-in reply must be a dict')
  reply.set('aes', toMinion(publishKey)).set('session', toMinion(sessionKey))
  reply.set('sig', signX931(privateKey, Buffer.from(createHash('sha256').update(publishKey).digest('hex'))))
  // A minion that knew another master's key encrypted its token to that. It may still trust this one by its signature.
  const challenge = token && decrypt(privateKey, token, encryption)?.toString('latin1')
  if (challenge !== undefined && TOKEN.test(challenge)) reply.set('token', toMinion(challenge))
  const load = pack(reply)
  return pack(Dict.of({ enc: 'clear', load, sig: sign(SIGNING_HASHES[signing], load, privateKey) }))
}

serveParent((task: RsaTask) => {
  try {
    return new Uint8Array(
      task.type === 'admit' ? admit(task) : sign(SIGNING_HASHES[task.algorithm], task.data, privateKey),
    )
  } catch (error) {
    // What a minion sent may be the cause, so this is no bug, and needs no stack.
    throw new BrineError('failed', messageOf(error))
  }
})
