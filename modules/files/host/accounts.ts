import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import {
  type AccountEntry,
  type AccountKind,
  localAccountLines,
  lookUpAccount,
} from '../../../shared/system/accounts.ts'

/** A name, or a numeric id, which need not belong to any account. */
export type Account = string | number

/** The users or the groups of this host. */
export class AccountDatabase {
  /** Holds no missing name, since a later state may well create it. */
  readonly #known = new Map<Account, AccountEntry | undefined>()

  constructor(private readonly database: AccountKind) {}

  async find(account: Account): Promise<AccountEntry | undefined> {
    if (this.#known.has(account)) return this.#known.get(account)
    const entry = await lookUpAccount(this.database, String(account))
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
    const lines = new Set(localAccountLines(this.database))
    for (const [account, entry] of this.#known)
      if (entry === undefined || !lines.has(entry.line)) this.#known.delete(account)
  }
}
