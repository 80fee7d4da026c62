import { readFile } from 'node:fs/promises'
import { z } from 'zod'
import { BrineError, unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { writePrivateFile } from '../../../shared/system/files/private-files.ts'

const PIN = z.object({ format: z.literal(1), public_key: z.hex().length(64), epoch: z.number() })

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
