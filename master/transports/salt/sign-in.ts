import { sign } from 'node:crypto'
import { promisify } from 'node:util'
import * as z from 'zod'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { isMinionId, MINION_ID_RULE } from '../../../shared/protocol/names.ts'
import type { KeyRing } from '../../core/keys/key-ring.ts'
import type { SaltMasterKeys } from './master-keys.ts'
import type { ProtocolVersion, Sessions } from './sessions.ts'
import type { Threads } from './threads.ts'
import { ALGORITHMS, BYTES, NONCE, readFields } from './wire/fields.ts'
import { pack } from './wire/msgpack.ts'
import { cleanPem, readPublicKey, SIGNING_HASHES, type SigningAlgorithm } from './wire/rsa.ts'

const SIGN_IN = z.object({
  id: z.string(),
  pub: z.string().max(4096),
  nonce: NONCE,
  token: BYTES.optional(),
  ...ALGORITHMS,
})

interface SignInSetup {
  readonly ring: Pick<KeyRing, 'offer'>
  readonly sessions: Sessions
  readonly threads: Threads
  readonly keys: SaltMasterKeys
  readonly publishPort: number
}

/** Answers `_auth`. A sign-in proves nothing and changes no session: it hands out keys that only the minion can read. */
export class SignIn {
  readonly #publicKey: string
  readonly #endorsements = new Map<SigningAlgorithm, Promise<Buffer>>()

  constructor(private readonly setup: SignInSetup) {
    this.#publicKey = cleanPem(setup.keys.publicKey)
  }

  /** The packed reply, and the id if it was handed its keys. */
  async answer(load: Value, version: ProtocolVersion): Promise<{ reply: Uint8Array; id?: string }> {
    const { ring, sessions, threads, publishPort } = this.setup
    const { id, pub, nonce, token, enc_algo, sig_algo } = readFields(SIGN_IN, load, 'sign-in')
    if (!isMinionId(id)) throw new BrineError('invalid', `a sign-in has a bad id: ${MINION_ID_RULE}`)
    const publicKey = cleanPem(pub)
    if (sessions.of(id)?.pem !== publicKey) readPublicKey(publicKey)
    const state = await ring.offer({ id, algorithm: 'rsa', publicKey: Buffer.from(publicKey) })

    const session = sessions.of(id)
    if (state !== 'accepted' || session?.pem !== publicKey) {
      // With `ret: False` the minion exits.
      const refusal = pack(Dict.of({ ret: state !== 'rejected' && state !== 'denied', nonce }))
      const sig = await threads.signIn.run('sign', { data: refusal, algorithm: sig_algo })
      return { reply: pack(Dict.of({ enc: 'clear', load: refusal, sig })) }
    }
    const pub_sig = await this.#endorsement(sig_algo)
    const reply = await threads.signIn.run('admit', {
      recipient: { publicKey, encryption: enc_algo, signing: sig_algo },
      publishKey: sessions.publishCipher(session, version).key,
      sessionKey: session.requests.key,
      token,
      fields: { enc: 'pub', pub_key: this.#publicKey, pub_sig, publish_port: publishPort, nonce },
    })
    return { reply, id }
  }

  async #endorsement(algorithm: SigningAlgorithm): Promise<string | undefined> {
    const { endorsement } = this.setup.keys
    if (typeof endorsement !== 'object') return endorsement
    const signature = await remember(this.#endorsements, algorithm, () =>
      promisify(sign)(SIGNING_HASHES[algorithm], Buffer.from(this.#publicKey), endorsement),
    )
    return signature.toString('base64')
  }
}
