import { constants } from 'node:fs'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines } from '../../../shared/base/text/lines.ts'
import type { Account } from '../../files/host/accounts.ts'
import type { FileReader } from '../../files/host/reader.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import { type Group, parseGroup, parseShadow, parseUser, type Shadow, type User } from './entries.ts'

export type UserInfo = User & { groups: string[] }

/** Users and groups as the name service has them, so those from LDAP and the like too. */
export class AccountReader {
  readonly #listings = new Map<string, Promise<string[]>>()
  readonly #groupNames = new Map<string, Promise<string[]>>()

  constructor(private readonly files: FileReader) {}

  async user(name: string): Promise<User | undefined> {
    const entry = await this.files.users.find(name)
    // getent takes a name that is all digits for an id.
    return entry?.name === name || (entry && !/^\d+$/.test(name)) ? parseUser(entry.line) : undefined
  }

  async requireUser(name: string): Promise<User> {
    const user = await this.user(name)
    if (user === undefined) throw new BrineError('not_found', `User '${name}' does not exist`)
    return user
  }

  async info(name: string): Promise<UserInfo | undefined> {
    const user = await this.user(name)
    return user && { ...user, groups: await this.groupsOf(name) }
  }

  async group(account: Account): Promise<Group | undefined> {
    const entry = await this.files.groups.find(account)
    return entry && parseGroup(entry.line)
  }

  async users(): Promise<User[]> {
    return (await this.#listing('passwd')).map(parseUser)
  }

  async groups(): Promise<Group[]> {
    return (await this.#listing('group')).map(parseGroup)
  }

  /** Sorted, with the primary group. */
  async groupsOf(name: string): Promise<string[]> {
    return [...(await remember(this.#groupNames, name, () => this.#askGroups(name)))]
  }

  /** Only local users have one, and only root can see it. */
  shadow(name: string): Shadow | undefined {
    if (!this.files.isAccessible('/etc/shadow', constants.R_OK)) return undefined
    const entry = bareLines(this.files.text('/etc/shadow') ?? '').find((line) => line.startsWith(`${name}:`))
    return entry === undefined ? undefined : parseShadow(entry)
  }

  /** What `useradd` gives a user for whom nothing is asked. */
  newUserDefaults(): { homes: string; shell: string | undefined; ownGroup: boolean; group: string } {
    const setting = (path: string, pattern: RegExp): string | undefined =>
      this.files.isAccessible(path, constants.R_OK) ? pattern.exec(this.files.text(path) ?? '')?.[1] : undefined
    return {
      homes: setting('/etc/default/useradd', /^HOME=(\S+)/m) ?? '/home',
      shell: setting('/etc/default/useradd', /^SHELL=(\S+)/m),
      ownGroup: setting('/etc/login.defs', /^\s*USERGROUPS_ENAB\s+(\w+)/m)?.toLowerCase() === 'yes',
      group: setting('/etc/default/useradd', /^GROUP=(\S+)/m) ?? '100',
    }
  }

  forget(): void {
    this.#listings.clear()
    this.#groupNames.clear()
    this.files.users.forget()
    this.files.groups.forget()
  }

  /** `initgroups` sees directories that cannot be listed, and the listing sees each of several groups that share an id. */
  async #askGroups(name: string): Promise<string[]> {
    const user = await this.user(name)
    if (user === undefined) return []
    const [{ stdout }, groups] = await Promise.all([runTool(['getent', 'initgroups', name]), this.groups()])
    const listed = groups.filter(({ members }) => members.includes(name))
    const unlisted = (stdout.slice(name.length).match(/\d+/g) ?? [])
      .map(Number)
      .filter((id) => !listed.some(({ gid }) => gid === id))
    const others = await Promise.all([user.gid, ...unlisted].map((id) => this.files.groups.nameOf(id)))
    return [...new Set([...others.map(String), ...listed.map((group) => group.name)])].sort()
  }

  #listing(database: 'passwd' | 'group'): Promise<string[]> {
    return remember(this.#listings, database, () => runChecked(['getent', database]).then(bareLines))
  }
}
