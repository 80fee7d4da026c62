import { dirname, join } from 'node:path'
import { BrineError } from '../../base/errors/brine-error.ts'
import { waitForLock } from '../files/lock.ts'
import { makePrivateDirectory, writePrivateFile } from '../files/private-files.ts'
import { readTrustedText } from '../files/trusted.ts'
import { formatKey, KeyPair, parseKey } from './keys.ts'

export interface PinnedMaster {
  readonly key: Uint8Array
  /** The highest that this master's store has shown. A restore raises it, which fences the master that it replaces. */
  readonly epoch: number
}

/** Neither name is one that Salt uses, so the two can share `pki_dir`. */
export function keyPaths(pkiDirectory: string): { readonly key: string; readonly pin: string } {
  return { key: join(pkiDirectory, 'brine-minion.key'), pin: join(pkiDirectory, 'brine-master.pin') }
}

export async function loadOrMakeKey(path: string): Promise<KeyPair> {
  return new KeyPair(await loadOrMakeSecret(path))
}

export async function loadOrMakeSecret(path: string): Promise<Uint8Array> {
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
  return parseKey('secret', readTrustedText(path) ?? '', path)
}

export function readPin(path: string): PinnedMaster | undefined {
  const contents = readTrustedText(path)
  if (contents === undefined) return undefined
  const [, key, epoch] = /^(.+?)\s+epoch (\d+)\s*$/.exec(contents) ?? []
  if (key === undefined)
    throw new BrineError('invalid', `${path} is damaged. Remove it to trust the next master that answers`)
  return { key: parseKey('public', key, path), epoch: Number(epoch) }
}

export function writePin(path: string, { key, epoch }: PinnedMaster): Promise<void> {
  return writePrivateFile(path, `${formatKey('public', key)}epoch ${epoch}\n`)
}
