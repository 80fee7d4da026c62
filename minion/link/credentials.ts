import { dirname } from 'node:path'
import { formatKey, parseKey } from '../../shared/crypto/key-file.ts'
import { KeyPair } from '../../shared/crypto/keys.ts'
import { BrineError } from '../../shared/errors/brine-error.ts'
import { waitForLock } from '../../shared/files/lock.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/files/private-files.ts'
import { readTrustedText } from '../../shared/files/trusted.ts'
import type { MinionPaths } from '../config/minion-config.ts'

export interface PinnedMaster {
  readonly key: Uint8Array
  /** The highest that this master's store has shown. A restore raises it, which fences the master that it replaces. */
  readonly epoch: number
}

/** Who this minion is, and which master it trusts. */
export interface Credentials {
  readonly keys: KeyPair
  /** Where the pin is kept, for messages. */
  readonly pinLocation: string
  pinned(): PinnedMaster | undefined
  pin(master: PinnedMaster): Promise<void>
}

export async function loadCredentials(paths: MinionPaths): Promise<Credentials> {
  return {
    keys: await loadOrMakeKey(paths.key),
    pinLocation: paths.pinnedMaster,
    pinned: () => readPin(paths.pinnedMaster),
    pin: ({ key, epoch }) => writePrivateFile(paths.pinnedMaster, `${formatKey('public', key)}epoch ${epoch}\n`),
  }
}

export async function loadOrMakeKey(path: string): Promise<KeyPair> {
  if (readTrustedText(path) === undefined) {
    await makePrivateDirectory(dirname(path))
    // The daemon and brine-call may both be starting for the first time.
    const lock = await waitForLock(`${path}.lock`)
    try {
      if (readTrustedText(path) === undefined)
        await writePrivateFile(path, formatKey('secret', new KeyPair().secretKey))
    } finally {
      await lock.release()
    }
  }
  return new KeyPair(parseKey('secret', readTrustedText(path) ?? '', path))
}

function readPin(path: string): PinnedMaster | undefined {
  const contents = readTrustedText(path)
  if (contents === undefined) return undefined
  const [, key, epoch] = /^(.+?)\s+epoch (\d+)\s*$/.exec(contents) ?? []
  if (key === undefined)
    throw new BrineError('invalid', `${path} is damaged. Remove it to trust the next master that answers`)
  return { key: parseKey('public', key, path), epoch: Number(epoch) }
}
