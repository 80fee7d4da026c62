import { onTestFinished } from 'vitest'
import { resolveMaster } from '../../minion/link/address.ts'
import { Connection } from '../../minion/link/connection.ts'
import { announcedKey } from '../../minion/link/sign-in.ts'
import type { Body, Granted, RequestType, SignIn } from '../../shared/protocol/messages.ts'
import { transcript } from '../../shared/protocol/transcript.ts'
import { KeyPair, seal } from '../../shared/system/crypto/keys.ts'

const TIMEOUT_MS = 60_000

/** A connection to a test's own master, on which the test speaks the protocol step by step, rightly or wrongly. */
export async function dial(port: number) {
  const endpoints = await resolveMaster({ host: '127.0.0.1', requestPort: port, busPort: port - 1 }, 0, false)
  const masterKey = await announcedKey(endpoints, TIMEOUT_MS)
  const connection = new Connection(endpoints, masterKey)
  onTestFinished(() => connection.close())
  const ask = <T extends RequestType>(type: T, body: Body<T>) => connection.request(type, body, TIMEOUT_MS)

  /** A sign-in request whose proof covers `changes` too. */
  async function application(id: string, keys: KeyPair, changes: Partial<SignIn> = {}): Promise<SignIn> {
    const { challenge } = await ask('challenge', {})
    const claim = {
      id,
      publicKey: keys.publicKey,
      role: 'daemon' as const,
      instance: 'test',
      heartbeatMs: TIMEOUT_MS,
      challenge,
      ...changes,
    }
    return { ...claim, proof: seal(transcript(claim, masterKey, connection.routingId), keys.sharedKey(masterKey)) }
  }

  async function signIn(id: string, keys = new KeyPair()) {
    const granted = (await ask('signIn', await application(id, keys))) as Granted
    connection.token = granted.token
    return granted
  }

  return { connection, endpoints, masterKey, ask, application, signIn }
}

export async function signedIn(port: number, id: string, keys?: KeyPair) {
  const peer = await dial(port)
  return { ...peer, session: await peer.signIn(id, keys) }
}
