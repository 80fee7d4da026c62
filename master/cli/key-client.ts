import { existsSync } from 'node:fs'
import { KeyPair } from '../../shared/system/crypto/keys.ts'
import { silentLogger } from '../../shared/system/log/logger.ts'
import { type MasterClient, MasterGone } from '../control/client/client.ts'
import type { Question, Response } from '../control/protocol/messages.ts'
import type { MasterConfig } from '../core/config.ts'
import type { Peers } from '../core/peers.ts'

type KeyRequest = 'keys' | 'importSalt' | 'addKey' | 'moveKeys' | 'addJoinToken' | 'joinTokens' | 'revokeJoinToken'

/** Where `brine-key` sends its requests: the master, or its store when none is running. */
export type KeyClient = <T extends KeyRequest>(type: T, question: Question<T>) => Promise<Response<T>>

/** `mayCreate` allows for keys being seeded before a master's first start. */
export function keyClient(config: MasterConfig, master: MasterClient, mayCreate: boolean): KeyClient {
  return async (type, question) => {
    try {
      return await master.ask(type, question)
    } catch (error) {
      const absent = error instanceof MasterGone && error.how === 'absent' && !master.isRestricted
      if (!absent || !(mayCreate || [config.paths.store, config.paths.clusterPin].some(existsSync))) throw error
      return askStore(config, type, question)
    }
  }
}

/** The store is open for one request only, so that a prompt which is left waiting does not keep a master from starting. */
async function askStore<T extends KeyRequest>(
  config: MasterConfig,
  type: T,
  question: Question<T>,
): Promise<Response<T>> {
  const [{ openStore }, { EventLog }, { KeyRing }, { JoinTokens }, { keyHandlers }, { openPeers }] = await Promise.all([
    import('../daemon/backends.ts'),
    import('../core/events/event-log.ts'),
    import('../core/keys/key-ring.ts'),
    import('../core/keys/join-tokens.ts'),
    import('../control/server/key-handlers.ts'),
    import('../daemon/backends.ts'),
  ])
  const store = await openStore(config)
  let peers: Peers | undefined
  try {
    // The other masters of a cluster may be running, and must hear of a change.
    peers = await openPeers(config.options, silentLogger)
    const eventLog = new EventLog(store, peers, config.options.secret_keys)
    const ring = await KeyRing.load({ store, peers, eventLog, options: config.options, log: silentLogger })
    peers.start()
    const { publicKey } = new KeyPair((await store.identity()).secretKey)
    const { answer } = keyHandlers({
      store,
      ring,
      joinTokens: new JoinTokens(store, ring),
      peers,
      masterKey: publicKey,
      isRunning: false,
    })[type]
    return await (answer as (question: Question<T>) => Promise<Response<T>>)(question)
  } finally {
    await peers?.close()
    await store.close()
  }
}
