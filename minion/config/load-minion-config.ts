import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { loadConfigWithSdb } from '../../modules/secrets/sdb/load-config.ts'
import { BrineError, isSystemError } from '../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { isMinionId, MINION_ID_RULE } from '../../shared/protocol/names.ts'
import { readTrustedText } from '../../shared/system/files/trusted.ts'
import { type MinionConfig, minionConfig } from './minion-config.ts'

export async function loadMinionConfig(
  directory: string,
  overrides?: Dict,
): Promise<{ config: MinionConfig; warnings: readonly string[] }> {
  const { opts, warnings } = await loadConfigWithSdb(directory, 'minion', overrides)
  const id = str(opts.get('id') ?? (await rememberedId(directory, opts)))
  if (!isMinionId(id)) throw new BrineError('invalid', `${JSON.stringify(id)} cannot be a minion id: ${MINION_ID_RULE}`)
  return { config: minionConfig(opts.set('id', id)), warnings }
}

/** The host's name is looked up once and kept, so that renaming the host does not make it a different minion. */
async function rememberedId(directory: string, opts: Dict): Promise<string> {
  const path = join(directory, 'minion_id')
  const remembered = readTrustedText(path)?.trim()
  if (remembered) return remembered
  const { collectCoreGrains } = await import('../../modules/grains/collect.ts')
  const id = str((await collectCoreGrains(opts)).get('fqdn') ?? 'localhost')
  try {
    await writeFile(path, id)
  } catch (error) {
    // `brine-call --local` works for a user who has no configuration folder, or cannot write to it.
    if (!isSystemError(error, 'ENOENT', 'EACCES', 'EROFS')) throw error
  }
  return id
}
