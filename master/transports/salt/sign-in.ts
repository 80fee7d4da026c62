import { sign } from 'node:crypto'
import { availableParallelism } from 'node:os'
import { promisify } from 'node:util'
import * as z from 'zod'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { isMinionId, MINION_ID_RULE } from '../../../shared/protocol/names.ts'
import type { SaltOptions } from './options.ts'
import { RsaThread } from './rsa-thread.ts'
import type { SaltKeys } from './services.ts'
import type { ProtocolVersion, Sessions } from './sessions.ts'
import { ALGORITHMS, BYTES, DICT, NONCE, readFields } from './wire/fields.ts'
import { pack } from './wire/msgpack.ts'
import { cleanPem, readPublicKey, SIGNING_HASHES, type SigningAlgorithm } from './wire/rsa.ts'

const SIGN_IN = z.object({
  id: z.string(),
  pub: z.string().max(4096),
  nonce: NONCE,
  token: BYTES.optional(),
  autosign_grains: DICT.optional(),
  ...ALGORITHMS,
})

/** One core is left for everything else. */
const THREADS = Math.min(Math.max(availableParallelism() - 1, 1), 4)

/** Answers `_auth`. A sign-in proves nothing and changes no session: it hands out keys that only the minion can read. */
export class SignIn {
  readonly #threads: readonly RsaThread[]
  readonly #publicKey: string
  readonly #endorsements = new Map<SigningAlgorithm, Promise<Buffer>>()

  constructor(
    private readonly keys: Pick<SaltKeys, 'offer'>,
    private readonly sessions: Sessions,
    private readonly options: Pick<SaltOptions, 'keys' | 'publishPort'>,
  ) {
    this.#threads = Array.from({ length: THREADS }, () => new RsaThread(options.keys.privateKey))
    this.#publicKey = cleanPem(options.keys.publicKey)
  }

  /** The packed reply, and the id if it was handed its keys. */
  async answer(load: Value, version: ProtocolVersion, address: string): Promise<{ reply: Uint8Array; id?: string }> {
    const { id, pub, nonce, token, autosign_grains, enc_algo, sig_algo } = readFields(SIGN_IN, load, 'sign-in')
    if (!isMinionId(id)) throw new BrineError('invalid', `a sign-in has a bad id: ${MINION_ID_RULE}`)
    const publicKey = cleanPem(pub)
    if (this.sessions.of(id)?.pem !== publicKey) readPublicKey(publicKey)
    const verdict = await this.keys.offer({ id, publicKey, address, autosignGrains: autosign_grains })

    const session = this.sessions.of(id)
    if (verdict !== 'accepted' || session?.pem !== publicKey) {
      const refusal = pack(Dict.of({ ret: verdict !== 'refused', nonce }))
      const sig = await this.#idlestThread().sign(refusal, sig_algo)
      return { reply: pack(Dict.of({ enc: 'clear', load: refusal, sig })) }
    }
    const fields = Dict.of({
      enc: 'pub',
      pub_key: this.#publicKey,
      pub_sig: await this.#endorsement(sig_algo),
      publish_port: this.options.publishPort,
      nonce,
    })
    const reply = await this.#idlestThread().admit({
      minionKey: publicKey,
      encryption: enc_algo,
      signing: sig_algo,
      publishKey: this.sessions.publishCipher(session, version).key,
      sessionKey: session.requests.key,
      token: token && new Uint8Array(token),
      fields: pack(fields),
    })
    return { reply, id }
  }

  async close(): Promise<void> {
    await Promise.all(this.#threads.map((thread) => thread.close()))
  }

  #idlestThread(): RsaThread {
    return this.#threads.reduce((idlest, thread) => (thread.backlog < idlest.backlog ? thread : idlest))
  }

  async #endorsement(algorithm: SigningAlgorithm): Promise<string | undefined> {
    const { endorsement } = this.options.keys
    if (typeof endorsement !== 'object') return endorsement
    const signature = await remember(this.#endorsements, algorithm, () =>
      promisify(sign)(SIGNING_HASHES[algorithm], Buffer.from(this.#publicKey), endorsement),
    )
    return signature.toString('base64')
  }
}
