import { pack } from './frames.ts'
import { PROTOCOL_VERSION, type SignIn } from './messages.ts'

/** What a sign-in proof is made over. It is good for one master, one connection and one challenge. */
export function transcript(claim: Omit<SignIn, 'proof'>, masterKey: Uint8Array, routingId: string): Uint8Array {
  const { id, publicKey, role, instance, challenge } = claim
  return pack(['brine sign-in', PROTOCOL_VERSION, challenge, masterKey, publicKey, id, routingId, role, instance])
}
