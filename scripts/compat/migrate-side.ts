// Runs `migrate.check` on the tree, as if Salt's side had been a master that had cached what it knew. Runs in the sandbox.
import { copyFile } from 'node:fs/promises'
import { callRunner } from '../../master/automation/runners/call.ts'
import { MasterClient } from '../../master/control/client/client.ts'
import { loadMasterConfig } from '../../master/core/config.ts'
import { pack } from '../../master/transports/salt/wire/msgpack.ts'
import { field } from '../../modules/extensions/bridge/wire.ts'
import { dict, listOf, readAs, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'
import { silentLogger } from '../../shared/system/log/logger.ts'
import type { MinionAnswers } from './answers.ts'
import { WORK } from './sandbox.ts'

/** The names that `migrate.check` reports as not built in. */
export async function lacksOf(minions: readonly MinionAnswers[]): Promise<string[]> {
  for (const { id, grains, pillar } of minions) {
    const folder = `${WORK}/var/cache/salt/master/minions/${id}`
    await makePrivateDirectory(folder)
    await writePrivateFile(
      `${folder}/data.p`,
      pack(Dict.of({ grains, pillar: 'value' in pillar ? pillar.value : null })),
    )
  }
  const [salt, brine] = [`${WORK}/salt`, `${WORK}/brine`]
  for (const folder of [salt, brine]) await makePrivateDirectory(folder)
  await copyFile(`${WORK}/etc/0/master`, `${salt}/master`)
  const config = loadMasterConfig(brine)
  const caller = { config, log: silentLogger, master: new MasterClient(config.paths), depth: 0 }
  const { value } = await callRunner({ fun: 'migrate.check', positional: [salt], named: new Dict() }, caller)
  const lacks = field(readAs(dict, value, 'the answer'), 'gaps', listOf(dict)).map((gap) => gap.get('lacks'))
  return [...new Set(lacks.filter((each) => each instanceof Dict).map((each) => field(each, 'name', text)))]
}
