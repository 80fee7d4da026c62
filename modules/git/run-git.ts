import { join } from 'node:path'
import { unescape as unescapeUrl } from 'node:querystring'
import { quote } from 'shlex'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Context } from '../api/context.ts'
import { hostFiles } from '../files/backend.ts'
import { fileSources } from '../files/sources/backend.ts'
import { runTool, type ToolResult } from '../process/run-tool.ts'
import type { Access } from './params.ts'

export interface GitCall extends Access {
  /** The repository to work in. */
  readonly cwd?: string
  /** The remote that this call talks to, with any credentials that were written in it. */
  readonly url?: string
  /** For an `identity` in the tree. */
  readonly saltenv?: string
}

/** A limit also gives git a session of its own, where ssh finds no terminal to ask on. */
const TIMEOUT_MS = 3_600_000

const ENVIRONMENT = {
  GIT_TERMINAL_PROMPT: '0',
  SSH_ASKPASS_REQUIRE: 'never',
  GIT_ASKPASS: undefined,
  SSH_ASKPASS: undefined,
  // Keeps `git status` from writing the index, which a dry run must not do.
  GIT_OPTIONAL_LOCKS: '0',
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
}

const CREDENTIAL_HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; f`
const WEB_LOGIN = /^(https?:\/\/)([^/]*)@/i

/** The URL that may be shown, stored and given as an argument. */
export function publicUrl(url: string): string {
  return url.replace(WEB_LOGIN, '$1')
}

export async function runGit(context: Context, args: readonly string[], call: GitCall): Promise<ToolResult> {
  const login = loginOf(call)
  // Only for this server, so that a submodule or a redirect elsewhere is not told the password.
  const helper = login && ['-c', 'credential.helper=', '-c', `credential.${login.origin}.helper=${CREDENTIAL_HELPER}`]
  const place = call.cwd === undefined ? [] : ['-C', call.cwd]
  return withKeyFiles(context, call.url === undefined ? {} : call, (keys) => {
    const ssh = [
      'ssh -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=accept-new',
      ...keys.map((key) => `-i ${quote(key)}`),
    ]
    const env = {
      ...ENVIRONMENT,
      ...(keys.length > 0 && { GIT_SSH_COMMAND: ssh.join(' ') }),
      ...(login && { BRINE_GIT_USER: login.user, BRINE_GIT_PASSWORD: login.password }),
    }
    return runTool(['git', ...place, ...(helper ?? []), ...args], {
      user: call.user,
      cwd: '/',
      env,
      timeoutMs: TIMEOUT_MS,
    })
  })
}

function loginOf({ url = '', https_user, https_pass }: GitCall) {
  if (https_user !== undefined && /^http:/i.test(url))
    throw new BrineError('invalid', "'https_user' needs an https URL")
  const origin = /^https?:\/\/[^/]+/i.exec(publicUrl(url))?.[0]
  const [written, password = ''] =
    WEB_LOGIN.exec(url)?.[2]
      ?.split(/:(.*)/, 2)
      .map((part) => unescapeUrl(part)) ?? []
  const user = https_user ?? written
  return origin === undefined || user === undefined ? undefined : { origin, user, password: https_pass ?? password }
}

/** Lends ssh a private copy of each key that comes from the tree. */
async function withKeyFiles<T>(
  context: Context,
  call: GitCall,
  use: (paths: readonly string[]) => Promise<T>,
): Promise<T> {
  const { identity = [], user, saltenv = context.saltenv } = call
  if (identity.every((key) => key.startsWith('/'))) return use(identity)
  const { write } = context.use(hostFiles)
  return write.withScratchDirectory(async (folder) => {
    const paths = identity.map(async (url, index) => {
      if (url.startsWith('/')) return url
      const source = await context.use(fileSources).read.open([{ url }], { saltenv })
      const copy = join(folder, String(index))
      await write.replace(copy, await source.bytes(), { user, mode: 0o400 })
      return copy
    })
    await write.setPermissions(folder, { mode: 0o711 })
    return use(await Promise.all(paths))
  })
}
