import { createRequire } from 'node:module'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import { unixGroupsOf } from '../../control/access/unix-accounts.ts'
import type { Account } from '../../control/users/external-tokens.ts'
import type { MasterOptions } from '../../core/config.ts'
import { isAccountName, type PasswordBackEnd } from './back-end.ts'

/** Long enough for a module that waits for a second factor on the user's phone. */
const LOGIN_TIMEOUT_MS = 60_000
const RECHECK_TIMEOUT_MS = 10_000

/** What check_pam.py prints. */
type Verdict = { readonly user: string | null } | { readonly fault: string }

/** The host's own accounts. PAM runs in a process of its own for each check, and reads the password from a pipe. */
export class PamBackEnd implements PasswordBackEnd<null> {
  /** `groups` are those that are of interest. */
  constructor(
    private readonly options: Pick<MasterOptions, 'auth.pam.service' | 'auth.pam.python'>,
    private readonly groups: readonly string[],
  ) {}

  authenticate(name: string, password: string): Promise<Account<null> | undefined> {
    return this.#check({ user: name, password }, LOGIN_TIMEOUT_MS)
  }

  /** Only the service's `account` rules, which need no password. */
  async recheck({ name }: Account<null>): Promise<Account<null> | undefined> {
    const account = await this.#check({ user: name }, RECHECK_TIMEOUT_MS)
    return account?.name === name ? account : undefined
  }

  async #check(question: { user: string; password?: string }, timeoutMs: number): Promise<Account<null> | undefined> {
    const { 'auth.pam.service': service, 'auth.pam.python': python } = this.options
    const script = createRequire(import.meta.url).resolve('#python/check_pam.py')
    const { status, stdout, stderr, timedOut } = await runProgram([python, '-I', '-S', script], {
      stdin: JSON.stringify({ ...question, service }),
      env: { PATH: process.env.PATH },
      timeoutMs,
    })
    if (timedOut) throw new BrineError('unavailable', `the service '${service}' took over ${timeoutMs / 1000} s`)
    if (status !== 0)
      throw new BrineError('unavailable', `${python} failed: ${stderr.toString().trim().split('\n').at(-1)}`)
    const verdict: Verdict = JSON.parse(stdout.toString())
    if ('fault' in verdict) throw new BrineError('unavailable', `the service '${service}' failed: ${verdict.fault}`)
    if (verdict.user === null || !isAccountName(verdict.user)) return undefined
    return { name: verdict.user, groups: await unixGroupsOf(verdict.user, this.groups), memo: null }
  }
}
