import * as z from 'zod/mini'
import type { JoinTokens } from '../../core/keys/join-tokens.ts'
import type { KeyRing } from '../../core/keys/key-ring.ts'
import type { Peers } from '../../core/peers.ts'
import { bytes, milliseconds, minionId, name, nothing, publicKey, whole } from '../../core/schemas.ts'
import { KEY_STATES, type Store } from '../../core/store.ts'
import type { Handlers } from './server.ts'

const PLACE = { id: minionId, state: z.enum(KEY_STATES) }
const BRINE_KEY = z.object({ ...PLACE, algorithm: z._default(z.literal('x25519'), 'x25519'), publicKey })
/** The PEM of the largest RSA key that is taken has about 1,500 bytes. */
const SALT_KEY = z.object({ ...PLACE, algorithm: z.literal('rsa'), publicKey: bytes(4096, 1) })
const KEY = z.discriminatedUnion('algorithm', [BRINE_KEY, SALT_KEY], { unionFallback: true })
const MINION_KEY = z.union([z.omit(BRINE_KEY, { state: true }), z.omit(SALT_KEY, { state: true })])
const SALT_KEY_PAIR = z.object({
  privateKey: z.string(),
  publicKey: z.string(),
  signingKey: z.optional(z.string()),
  signature: z.optional(z.string()),
})

interface KeyParts {
  readonly store: Store
  readonly ring: KeyRing
  readonly joinTokens: JoinTokens
  readonly peers: Peers
  readonly masterKey: Uint8Array
  /** False where `brine-key` has opened the store itself. */
  readonly isRunning: boolean
}

/** Apart from the other handlers because `brine-key` uses them directly when no master is running. */
export function keyHandlers({ store, ring, joinTokens: tokens, peers, masterKey, isRunning }: KeyParts) {
  /** Acts on what the other masters have done, and answers only once they can know of this. */
  async function inStep<T>(act: () => Promise<T>): Promise<T> {
    await peers.sync()
    const result = await act()
    await peers.sync()
    return result
  }

  return {
    keys: {
      schema: z.object({ withSaltMasterKey: z.optional(z.boolean()) }),
      answer: ({ withSaltMasterKey }) =>
        inStep(async () => {
          const saltMasterKey = withSaltMasterKey ? await saltPublicKey(store) : undefined
          return { masterKey, saltMasterKey, keys: ring.list() }
        }),
    },
    importSalt: {
      schema: z.object({
        pair: SALT_KEY_PAIR,
        keys: z.array(SALT_KEY),
        replaceKeyPair: z.boolean(),
        dryRun: z.boolean(),
      }),
      async answer(request) {
        const { importSaltKeys } = await import('../../transports/salt/import-keys.ts')
        return inStep(() => importSaltKeys(request, { store, ring, isRunning }))
      },
    },
    replaceKey: {
      schema: z
        .object({ from: MINION_KEY, to: MINION_KEY, interrupt: z.boolean() })
        .check(z.refine(({ from, to }) => from.id === to.id && from.algorithm !== to.algorithm, { path: ['to'] })),
      answer: ({ from, to, interrupt }) => inStep(() => ring.replace(from, to, interrupt)),
    },
    addKey: { schema: KEY, answer: (key) => inStep(() => ring.add(key)) },
    moveKeys: {
      schema: z.object({ keys: z.array(KEY), to: z.enum(['accepted', 'pending', 'rejected', 'deleted']) }),
      async answer({ keys, to }) {
        const moved = await inStep(() => Promise.all(keys.map((key) => ring.move(key, to))))
        return keys.filter((_key, index) => moved[index])
      },
    },
    addJoinToken: {
      schema: z.object({ ids: name, uses: whole(1, 2 ** 31), expiresAt: milliseconds }),
      answer: async (terms) => ({ token: await tokens.create(terms), masterKey }),
    },
    joinTokens: { schema: nothing, answer: () => tokens.list() },
    revokeJoinToken: { schema: z.object({ name }), answer: (token) => tokens.revoke(token.name) },
  } satisfies Partial<Handlers>
}

/** Salt's code is loaded only when it is asked for. */
async function saltPublicKey(store: Pick<Store, 'record'>): Promise<string | undefined> {
  const { readKeyPair } = await import('../../transports/salt/master-keys.ts')
  return (await readKeyPair(store))?.pair.publicKey
}
