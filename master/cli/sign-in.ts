import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { Writable } from 'node:stream'
import { inspectConfigWithSdb } from '../../modules/secrets/sdb/load-config.ts'
import { BrineError, hasCode } from '../../shared/base/errors/brine-error.ts'
import { withoutByteOrderMark } from '../../shared/base/text/lines.ts'
import { throwFaults } from '../../shared/config/faults.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { writePrivateFile } from '../../shared/system/files/private-files.ts'
import { readTrustedText } from '../../shared/system/files/trusted.ts'
import { SignedInClient } from '../control/client/signed-in-client.ts'
import type { SignedIn } from '../control/protocol/messages.ts'
import { type MasterConfig, masterConfigOf } from '../core/config.ts'
import type { OperatorWork, SignInFlags } from './operator.ts'

/** What `-T` keeps. It is only for the master of that folder. */
interface KeptLogin extends SignedIn {
  readonly format: 1
  readonly configDir: string
}

/** Undefined, with nothing done, if there is neither `--auth` nor a kept login that still lasts. */
export async function asSignedInUser(
  flags: SignInFlags,
  tokenFile: string,
  overrides: Dict | undefined,
  work: OperatorWork,
): Promise<number | undefined> {
  const configDir = resolve(flags.configDir)
  if (flags.auth === undefined) {
    const kept = readKeptLogin(tokenFile)
    if (kept.configDir !== configDir || kept.expiresAt <= Date.now()) return undefined
    const config = await openReadableConfig(configDir, overrides)
    return work(config, new SignedInClient(config.paths, kept.token)).catch((error: unknown) => {
      if (!hasCode(error, 'denied')) throw error
      throw new BrineError('denied', `${error.message}. This command used the login in ${tokenFile}`)
    })
  }

  const config = await openReadableConfig(configDir, overrides)
  const login = await SignedInClient.signIn(config.paths, { eauth: flags.auth, ...(await askForCredentials(flags)) })
  const master = new SignedInClient(config.paths, login.token)
  if (flags.makeToken) {
    await writePrivateFile(tokenFile, JSON.stringify({ format: 1, configDir, ...login } satisfies KeptLogin))
    return work(config, master)
  }
  // Nobody else knows the token, so one that cannot be revoked does no harm.
  return work(config, master).finally(() => master.signOut().catch(() => {}))
}

/** Without the files that this user may not read and without `sdb://`, which are where the master's secrets belong. */
export async function openReadableConfig(directory: string, overrides = new Dict()): Promise<MasterConfig> {
  async function read(more: Dict): Promise<MasterConfig> {
    const { opts, settings, warnings, faults } = await inspectConfigWithSdb(directory, 'master', more, [
      'root_dir',
      'sock_dir',
    ])
    // Without the main file there is no telling which master is meant.
    throwFaults(faults.filter(({ error, file }) => error.code !== 'denied' || file === resolve(directory, 'master')))
    return masterConfigOf({ opts, settings, warnings })
  }
  const config = await read(overrides)
  // By default, a user without root has a master of their own, in their home. If none runs there, the system's is meant.
  const isPlaced = config.settings.has('root_dir') || existsSync(config.paths.signInSocket)
  return isPlaced ? config : read(overrides.copy().set('root_dir', '/'))
}

function readKeptLogin(path: string): KeptLogin {
  const text = withoutByteOrderMark(readTrustedText(path) ?? '')
  try {
    const kept = JSON.parse(text)
    if (kept.format === 1) return kept
  } catch {}
  throw new BrineError('invalid', `${path} is not what -T writes; delete it`)
}

/** From the terminal, which does not show the password, or else a line for each from standard input. */
async function askForCredentials({ username, password }: SignInFlags): Promise<{ username: string; password: string }> {
  if (username !== undefined && password !== undefined) return { username, password }
  const terminal = process.stdin.isTTY === true
  let isShown = terminal
  const output = new Writable({
    write(chunk, _encoding, done) {
      if (isShown) process.stderr.write(chunk)
      done()
    },
  })
  const input = createInterface({ input: process.stdin, output, terminal, historySize: 0 })
  input.on('SIGINT', () => input.close())
  const lines = input[Symbol.asyncIterator]()

  async function ask(what: string, isSecret: boolean): Promise<string> {
    input.setPrompt(`${what}: `)
    input.prompt()
    if (isSecret) isShown = false
    const { done, value } = await lines.next()
    if (terminal && (isSecret || done)) process.stderr.write('\n')
    if (done) throw new BrineError('invalid', `no ${what} was given`)
    return withoutByteOrderMark(value)
  }

  try {
    return { username: username ?? (await ask('username', false)), password: password ?? (await ask('password', true)) }
  } finally {
    input.close()
  }
}
