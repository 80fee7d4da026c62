import { existsSync, readFileSync } from 'node:fs'
import { BrineError } from '../../../shared/errors/brine-error.ts'
import { runProgram } from '../../../shared/process/run-program.ts'

/** A name, or a numeric id, which need not belong to any account. */
export type Account = string | number

interface AccountEntry {
  readonly name: string
  readonly id: number
  /** A user's primary group; a group's own id. */
  readonly gid: number
  readonly home: string
  /** The entry as /etc/passwd or /etc/group would have it. */
  readonly line: string
}

const GETENT_NOT_FOUND = 2

/** The users or the groups of this host. It asks `getent`, so that those from LDAP and the like count too. */
export class AccountDatabase {
  /** Holds no missing name, since a later state may well create it. */
  readonly #known = new Map<Account, AccountEntry | undefined>()

  constructor(private readonly database: 'passwd' | 'group') {}

  async find(account: Account): Promise<AccountEntry | undefined> {
    if (this.#known.has(account)) return this.#known.get(account)
    const entry = await this.#ask(String(account))
    if (entry !== undefined || typeof account === 'number') this.#known.set(account, entry)
    return entry
  }

  async idOf(account: Account): Promise<number | undefined> {
    return typeof account === 'number' ? account : (await this.find(account))?.id
  }

  async requireId(account: Account): Promise<number> {
    const id = await this.idOf(account)
    if (id === undefined) throw new BrineError('not_found', this.describeMissing(account))
    return id
  }

  /** An id without a name stands for itself. */
  async nameOf(id: number): Promise<Account> {
    return (await this.find(id))?.name ?? id
  }

  describeMissing(account: Account): string {
    return `${this.database === 'passwd' ? 'User' : 'Group'} ${account} is not available`
  }

  /** This follows every change of a run, so it spares what the local file still holds word for word. */
  forget(): void {
    if (this.#known.size === 0) return
    const file = `/etc/${this.database}`
    const lines = new Set(existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [])
    for (const [account, entry] of this.#known)
      if (entry === undefined || !lines.has(entry.line)) this.#known.delete(account)
  }

  async #ask(key: string): Promise<AccountEntry | undefined> {
    if (key === '' || key.startsWith('-') || key.includes('\0')) return undefined
    const { status, stdout } = await runProgram(['getent', this.database, key])
    if (status === GETENT_NOT_FOUND) return undefined
    if (status !== 0) throw new BrineError('failed', `getent ${this.database} ended with status ${status}`)
    const [line = ''] = stdout.toString().split('\n')
    const [name = '', , id, gid, , home = ''] = line.split(':')
    return { name, id: Number(id), gid: Number(this.database === 'passwd' ? gid : id), home, line }
  }
}
