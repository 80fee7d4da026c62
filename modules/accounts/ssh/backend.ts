import { isAbsolute, join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defineBackend } from '../../api/backend.ts'
import { hostFiles } from '../../files/backend.ts'
import { runTool } from '../../process/run-tool.ts'
import { accounts } from '../users/backend.ts'
import type { User } from '../users/entries.ts'
import { type Owner, readGuarded, writeGuarded } from './guarded-file.ts'
import { type HostKey, hostLabel, parseHostKeys } from './known-hosts.ts'

export interface KeyFile {
  readonly path: string
  /** Empty if the file is missing. */
  readonly text: string
  readonly owner?: Owner
  /** What the host lacks before the file can be written: the user, or the user's home. */
  readonly obstacle?: string
}

interface Scan {
  readonly enc?: string
  readonly port?: number
  readonly timeout: number
}

export const sshFiles = defineBackend((context) => {
  async function open(name: string | undefined, config: string): Promise<KeyFile> {
    if (name === undefined) {
      if (!isAbsolute(config)) throw new BrineError('invalid', "Without 'user', 'config' must be an absolute path")
      return { path: config, text: (await readGuarded(config)) ?? '' }
    }
    const owner = await context.use(accounts).read.user(name)
    if (owner === undefined) return { path: config, text: '', obstacle: `User '${name}' does not exist` }
    const path = expandPath(config, owner)
    if (path.startsWith(join(owner.home, '/')) && !context.use(hostFiles).read.isDirectory(owner.home))
      return { path, text: '', obstacle: `The home of user '${name}', ${owner.home}, does not exist` }
    return { path, owner, text: (await readGuarded(path)) ?? '' }
  }
  return {
    read: {
      authorizedKeys: open,
      knownHosts: (user: string | undefined, config: string | undefined) =>
        open(user, config || (user === undefined ? '/etc/ssh/ssh_known_hosts' : '.ssh/known_hosts')),
      scan,
    },
    write: {
      async save(file: KeyFile, text: string): Promise<void> {
        if (text === file.text) return
        if (file.obstacle !== undefined) throw new BrineError('not_found', file.obstacle)
        await writeGuarded(file.path, text, file.owner)
      },
    },
  }
})

/** The keys that a server offers, in a stable order. Empty if it cannot be reached. */
async function scan(host: string, { enc, port = 22, timeout }: Scan): Promise<HostKey[]> {
  const options = ['-p', String(port), '-T', String(timeout), ...(enc ? ['-t', enc] : [])]
  const { stdout } = await runTool(['ssh-keyscan', ...options, '--', host])
  const keys = parseHostKeys(stdout).map((entry) => ({ ...entry, hostname: hostLabel(host, port) }))
  return keys.sort((a, b) => (a.enc < b.enc ? -1 : 1))
}

/** Takes the tokens of sshd's AuthorizedKeysFile. */
function expandPath(config: string, { name, home }: User): string {
  const tokens = new Map([
    ['%u', name],
    ['%h', home],
    ['%%', '%'],
  ])
  const path = config.replace(/%.?/gs, (token) => {
    const value = tokens.get(token)
    if (value === undefined) throw new BrineError('invalid', `'config' holds the unknown token '${token}'`)
    return value
  })
  return isAbsolute(path) ? path : join(home, path)
}
