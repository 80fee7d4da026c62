import { accessSync, constants, existsSync, mkdirSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { BrineError, isSystemError } from '../../shared/base/errors/brine-error.ts'
import { Exit } from '../../shared/cli/exit.ts'
import { readConfigFiles, readTrustedYaml } from '../../shared/config/config-files.ts'
import { DEFAULT_CONFIG_DIRECTORY } from '../../shared/config/load.ts'
import { equals } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { dumpYaml } from '../../shared/data/yaml/dump.ts'
import { JOIN_TOKEN } from '../../shared/protocol/names.ts'
import { fingerprint } from '../../shared/system/crypto/keys.ts'
import { writePrivateFile } from '../../shared/system/files/private-files.ts'
import { silentLogger } from '../../shared/system/log/logger.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'
import { loadMinionConfig } from '../config/load-minion-config.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import { type Credentials, loadCredentials } from '../link/credentials.ts'
import { Link } from '../link/link.ts'

export interface JoinFlags {
  readonly configDir: string
  /** Addresses, between commas. */
  readonly join: string
  readonly masterFinger: string
  readonly publishPort?: string
  readonly id?: string
}

export const DROP_IN = 'minion.d/join.conf'
const UNIT = 'brine-minion.service'

/** Enrols this machine. The token is spent on one sign-in and never written down; the rest goes to a drop-in file. */
export async function joinMaster(flags: JoinFlags): Promise<number> {
  const directory = resolve(flags.configDir)
  const path = resolve(directory, DROP_IN)
  const token = await readToken()
  prepareToWrite(path)
  // A minion that joins again, say at a new address, keeps the id that it joined with.
  const settings = readTrustedYaml(path).update(settingsOf(flags, readConfigFiles(directory, 'minion').settings))
  const { config } = await loadMinionConfig(directory, settings)
  if (config.masterless)
    throw new BrineError('invalid', "this minion is masterless. Remove 'file_client' or 'master_type' to let it join")

  await enrol(config, token)
  await writePrivateFile(path, `# Written by brine-minion --join.\n${dumpYaml(settings, { flowStyle: false })}`)
  checkInEffect(settings, directory, 'the key is accepted')
  process.stdout.write(`The master has accepted this minion as ${config.id}.\n`)
  process.stdout.write(`${await startService(directory)}\n`)
  return Exit.success
}

/** From standard input, because any user can read a command line, and sudo logs it. */
async function readToken(): Promise<string> {
  const token = process.stdin.isTTY ? '' : (await text(process.stdin)).trim()
  if (JOIN_TOKEN.test(token)) return token
  throw new BrineError(
    'invalid',
    'standard input must hold a token. Run the whole command that brine-key --join prints',
  )
}

/** Comes before the sign-in, so that a lack of rights does not cost the token. */
export function prepareToWrite(path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o755 })
    accessSync(dirname(path), constants.W_OK)
  } catch (error) {
    if (!isSystemError(error, 'EACCES')) throw error
    throw new BrineError('denied', `cannot write ${path}. Join as root: echo TOKEN | sudo brine-minion --join ...`)
  }
}

function settingsOf({ join, masterFinger, publishPort, id }: JoinFlags, existing: Dict): Dict {
  const masters = join.split(',')
  const [, requestPort] = /:(\d+)$/.exec(join) ?? []
  // A file that was copied from Salt may name Salt's bus port.
  const usualBusPort = existing.has('publish_port') && requestPort ? Number(requestPort) - 1 : undefined
  return Dict.of({
    master: masters.length === 1 ? join : masters,
    master_finger: masterFinger,
    publish_port: publishPort ?? usualBusPort,
    id,
  })
}

export async function credentialsFor({ options }: MinionConfig): Promise<Credentials> {
  const credentials = await loadCredentials(options.pki_dir)
  const pinned = credentials.pinned()
  if (pinned !== undefined && fingerprint(pinned.key) !== options.master_finger?.toLowerCase()) {
    throw new BrineError(
      'denied',
      `this minion belongs to another master. To move it, remove ${credentials.pinLocation} and join again`,
    )
  }
  return credentials
}

async function enrol(config: MinionConfig, joinToken: string): Promise<void> {
  const { id, options } = config
  const credentials = await credentialsFor(config)
  const link = new Link({ id, role: 'client', options, credentials, joinToken, log: silentLogger })
  await link.startNow().finally(() => link.close())
}

export function checkInEffect(settings: Dict, directory: string, achieved: string): void {
  const files = readConfigFiles(directory, 'minion')
  for (const [name, value] of settings) {
    if (equals(files.settings.get(name) ?? null, value)) continue
    const rival = files.origins.get(str(name))?.findLast((path) => path !== resolve(directory, DROP_IN))
    const cause = rival === undefined ? `${DROP_IN} is not included` : `${rival} overrides '${str(name)}' of ${DROP_IN}`
    throw new BrineError('failed', `${achieved}, but ${cause}. Correct that, then start the minion`)
  }
}

/** Gives what to tell the user. A package's service reads the default folder, and so knows nothing of any other. */
async function startService(directory: string): Promise<string> {
  const isDefault = directory === DEFAULT_CONFIG_DIRECTORY
  if (!isDefault || !existsSync('/run/systemd/system') || (await runProgram(['systemctl', 'cat', UNIT])).status !== 0)
    return `Start it with: brine-minion${isDefault ? '' : ` -c ${directory}`} -d`
  for (const verb of ['enable', 'restart']) {
    const { status, stderr } = await runProgram(['systemctl', verb, UNIT])
    if (status !== 0) throw new BrineError('failed', `cannot ${verb} ${UNIT}: ${stderr.toString().trim()}`)
  }
  return `${UNIT} is running.`
}
