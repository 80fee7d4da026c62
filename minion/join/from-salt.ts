import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { isIPv6 } from 'node:net'
import { resolve } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { Exit } from '../../shared/cli/exit.ts'
import { readConfigFiles } from '../../shared/config/config-files.ts'
import { carriedOver } from '../../shared/config/salt-forms.ts'
import { oneOrMore, readAs, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { dumpYaml } from '../../shared/data/yaml/dump.ts'
import { formatKey } from '../../shared/system/crypto/keys.ts'
import { writePrivateFile } from '../../shared/system/files/private-files.ts'
import { readTrustedText } from '../../shared/system/files/trusted.ts'
import { loadMinionConfig } from '../config/load-minion-config.ts'
import { checkInEffect, credentialsFor, DROP_IN, prepareToWrite } from './join.ts'

const SETTINGS = 'minion.d/from-salt.conf'

export interface SaltHandover {
  readonly configDir: string
  /** Salt's configuration folder. */
  readonly fromSalt: string
  readonly id: string
  readonly masterFinger: string
  readonly masterPort: string
  readonly publishPort: string
}

/**
 * Configures this minion as the host's Salt minion is, and prints its public key for `migrate.minions`. It starts
 * nothing, and changes none of Salt's files.
 */
export async function configureFromSalt(handover: SaltHandover): Promise<number> {
  const directory = resolve(handover.configDir)
  if (!existsSync(handover.fromSalt)) throw new BrineError('not_found', `there is no folder ${handover.fromSalt}`)
  const { settings } = readConfigFiles(handover.fromSalt, 'minion')
  const connection = Dict.of({
    id: handover.id,
    master: masterHosts(settings),
    master_port: Number(handover.masterPort),
    publish_port: Number(handover.publishPort),
    master_finger: handover.masterFinger,
  })
  const write = (name: string, contents: Dict): Promise<void> =>
    writePrivateFile(
      resolve(directory, name),
      `# Written by brine-minion --from-salt.\n${dumpYaml(contents, { flowStyle: false })}`,
    )

  prepareToWrite(resolve(directory, SETTINGS))
  await write(SETTINGS, carriedOver(settings))
  const credentials = await loadMinionConfig(directory, connection)
    .then(({ config }) => credentialsFor(config))
    .catch(async (error: unknown) => {
      // Settings that Brine refuses would stop brine-call too.
      await rm(resolve(directory, SETTINGS))
      throw error
    })
  const grains = readTrustedText(resolve(handover.fromSalt, 'grains'))
  if (grains !== undefined) await writePrivateFile(resolve(directory, 'grains'), grains)
  await write(DROP_IN, connection)
  checkInEffect(connection, directory, 'the settings are written')
  process.stdout.write(formatKey('public', credentials.keys.publicKey))
  return Exit.success
}

/** The master that serves the Salt minion is Brine's, so the same hosts will do, without Salt's port. */
function masterHosts(settings: Dict): string[] {
  const masters = readAs(oneOrMore(text), settings.get('master') ?? 'salt', "Salt's option 'master'")
  return masters.map((master) => (isIPv6(master) ? `[${master}]` : master.replace(/:\d+$/, '')))
}
