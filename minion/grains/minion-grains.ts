import { dirname, join } from 'node:path'
import { collectCoreGrains } from '../../modules/grains/collect.ts'
import { readTrustedYaml } from '../../shared/config/config-files.ts'
import { waitForLock } from '../../shared/files/lock.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/files/private-files.ts'
import { deepCopy } from '../../shared/values/convert.ts'
import type { Dict } from '../../shared/values/dict.ts'
import type { MinionConfig } from '../config/minion-config.ts'

type CustomGrains = (core: Dict, opts: Dict) => Promise<Dict>

/** Core grains, then those from `_grains`, then the `grains` file, then the configuration's: the later wins. */
export async function collectGrains(config: MinionConfig, custom: CustomGrains): Promise<Dict> {
  const core = (await collectCoreGrains(config.opts)).set('id', config.id)
  return core
    .update(await custom(core, config.opts))
    .update(readTrustedYaml(config.paths.staticGrains))
    .update(deepCopy(config.options.grains))
    .set('id', config.id)
}

export async function editStaticGrains({ paths }: MinionConfig, edit: (grains: Dict) => void): Promise<void> {
  const { dumpYaml } = await import('../../shared/yaml/dump.ts')
  const lock = await waitForLock(join(paths.data, 'grains.lock'))
  try {
    const grains = readTrustedYaml(paths.staticGrains)
    edit(grains)
    await makePrivateDirectory(dirname(paths.staticGrains))
    await writePrivateFile(paths.staticGrains, dumpYaml(grains, { flowStyle: false }))
  } finally {
    await lock.release()
  }
}
