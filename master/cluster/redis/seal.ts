import { scryptSync } from 'node:crypto'
import { remember } from '../../../shared/base/collections/remember.ts'
import { KEY_BYTES } from '../../../shared/system/crypto/keys.ts'
import { Vault } from '../../../shared/system/crypto/vault.ts'

const stretched = new Map<string, Buffer>()

/**
 * Encrypts and authenticates with the cluster secret. What is sealed for one purpose opens for no other. A person may
 * have chosen the secret, so it is stretched first, which makes guessing it from a copy of Redis slow.
 */
export function clusterVault({ secret }: { readonly secret: string }, purpose: string): Vault {
  const key = remember(stretched, secret, () => scryptSync(secret, 'brine cluster secret v1', KEY_BYTES))
  return new Vault(key, `cluster ${purpose}`)
}
