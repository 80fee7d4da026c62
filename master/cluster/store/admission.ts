import { readFile } from 'node:fs/promises'
import type { Redis } from 'ioredis'
import { z } from 'zod'
import { BrineError, unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { fingerprint, KeyPair, sameBytes } from '../../../shared/system/crypto/keys.ts'
import { writePrivateFile } from '../../../shared/system/files/private-files.ts'
import { type ClusterSettings, showStore } from '../redis/settings.ts'
import { type Header, headerOf, RECOVER_STEP, readHeader, replaceHeader, requireServing } from './header.ts'
import { isFenced } from './script.ts'

const PIN = z.object({ format: z.literal(1), public_key: z.hex().length(64), epoch: z.number() })

/** The identity of the store that this master has served minions from before. */
export interface PreviousStore {
  readonly publicKey: Uint8Array
  readonly epoch: number
  /** The file that says so: its own SQLite store, or its note of the cluster that it was in. */
  readonly file: string
  readonly wasSingle: boolean
}

/** Gives the header of the cluster that this master may join. A new master creates a cluster in an empty store. */
export async function admit(
  redis: Redis,
  settings: ClusterSettings,
  previous: PreviousStore | undefined,
): Promise<Header> {
  const subject = showStore(settings)
  if (previous === undefined) await createIfEmpty(redis, settings)
  const found = await readHeader(redis, settings)
  if (found === undefined && previous?.wasSingle) {
    throw new BrineError(
      'denied',
      `this master has a store of its own, ${previous.file}, and ${subject} is empty. Move the one into the other: brine-run store.migrate to=redis`,
    )
  }
  if (found === undefined && previous !== undefined) {
    throw new BrineError(
      'denied',
      `this master belongs to a cluster, but ${subject} is empty. If that is the right Redis, build the store again: ${RECOVER_STEP}. To start a new cluster, whose key the minions will refuse, remove ${previous.file}`,
    )
  }
  const header = requireServing(found, subject)
  if (previous !== undefined) checkSameCluster(previous, header, subject)
  return header
}

function checkSameCluster({ publicKey, epoch, file }: PreviousStore, header: Header, subject: string): void {
  if (!sameBytes(publicKey, header.publicKey)) {
    throw new BrineError(
      'denied',
      `${subject} holds another cluster: its key is ${fingerprint(header.publicKey)}, and this master's is ${fingerprint(publicKey)}. Check the options. To join it all the same, which this master's minions will refuse, move away ${file}`,
    )
  }
  if (header.epoch < epoch) {
    throw new BrineError(
      'denied',
      `${subject} is out of date: it has epoch ${header.epoch}, and this master has served epoch ${epoch}, after a recovery or a migration. Set the options to the newer store`,
    )
  }
}

async function createIfEmpty(redis: Redis, settings: ClusterSettings): Promise<void> {
  const header = headerOf({ secretKey: new KeyPair().secretKey, epoch: 1 }, 'serving')
  await replaceHeader(redis, settings, undefined, header).catch((error: unknown) => {
    if (!isFenced(error)) throw error
  })
}

/** The cluster that a master has served. It keeps the master out of any other, and out of an older copy of its own. */
export interface ClusterPin {
  readonly publicKey: Uint8Array
  readonly epoch: number
}

export async function readClusterPin(path: string): Promise<ClusterPin | undefined> {
  const text = await unlessMissing(readFile(path, 'utf8'))
  if (text === undefined) return undefined
  try {
    const { public_key, epoch } = PIN.parse(JSON.parse(text))
    return { publicKey: Buffer.from(public_key, 'hex'), epoch }
  } catch {
    throw new BrineError(
      'invalid',
      `${path} is damaged, or from a later release. Check that the options name this master's own cluster, and remove it`,
    )
  }
}

export function writeClusterPin(path: string, { publicKey, epoch }: ClusterPin): Promise<void> {
  const pin: z.infer<typeof PIN> = { format: 1, public_key: Buffer.from(publicKey).toString('hex'), epoch }
  return writePrivateFile(path, `${JSON.stringify(pin)}\n`)
}
