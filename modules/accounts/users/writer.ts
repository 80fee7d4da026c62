import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Args } from '../../../shared/data/params/params.ts'
import { longOptions } from '../../process/arguments.ts'
import type { Argv } from '../../process/launch.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'
import { type Ageing, formatGecos } from './entries.ts'
import type { NEW_GROUP_PARAMS, NEW_USER_PARAMS } from './params.ts'
import type { AccountReader } from './reader.ts'

type NewUser = Args<typeof NEW_USER_PARAMS>

/** Under the names of usermod's options. */
export type UserEdit = {
  readonly uid?: number
  readonly gid?: number | string
  readonly 'non-unique'?: boolean
  readonly home?: string
  readonly 'move-home'?: boolean
  readonly shell?: string
  readonly comment?: string
  readonly groups?: string
  readonly append?: boolean
  readonly login?: string
  readonly lock?: boolean
  readonly unlock?: boolean
}

const USERDEL_FILES_LEFT = 12

/** Changes local accounts through the programs of shadow-utils, which take the locks. */
export class AccountWriter {
  constructor(private readonly read: AccountReader) {}

  async addUser(user: NewUser): Promise<void> {
    const { name, groups = [], usergroup } = user
    const joinsOwnGroup = (usergroup || groups.includes(name)) && (await this.read.group(name)) !== undefined
    const gid = given(user.gid) ?? (joinsOwnGroup ? name : undefined)
    // Like Salt, this lists the user as a member of the primary group only along with other groups.
    const primary = gid === undefined ? undefined : (await this.read.group(gid))?.name
    const hasOtherGroups = groups.some((group) => group !== primary)
    const options = longOptions({
      uid: given(user.uid),
      'non-unique': !user.unique && given(user.uid) !== undefined,
      gid,
      'user-group': usergroup === true && gid === undefined,
      'no-user-group': usergroup === false,
      groups: hasOtherGroups ? groups.join(',') : undefined,
      'home-dir': given(user.home),
      [user.createhome ? 'create-home' : 'no-create-home']: true,
      shell: given(user.shell),
      comment: given(formatGecos(user)),
      system: user.system,
      'no-log-init': user.nologinit,
    })
    await this.#run(['useradd', ...options, '--', name])
  }

  async editUser(name: string, edit: UserEdit): Promise<void> {
    const options = longOptions(edit)
    if (options.length > 0) await this.#run(['usermod', ...options, '--', name])
  }

  async removeUser(name: string, options: { remove: boolean; force: boolean }): Promise<void> {
    const { status, stderr } = await runTool(['userdel', ...longOptions(options), '--', name])
    this.read.forget()
    const lackedOnlyMail = status === USERDEL_FILES_LEFT && /^[^\n]*var\/(spool\/)?mail[^\n]*\n?$/.test(stderr)
    if (status !== 0 && !lackedOnlyMail)
      throw new BrineError('failed', `Failed to remove user ${name}: ${stderr.trim()}`)
  }

  /** An empty hash lets the user in without a password. */
  async setHash(name: string, hash: string): Promise<void> {
    if (hash === '') return this.#run(['passwd', '--delete', '--', name])
    await this.#run(['chpasswd', '--encrypted'], `${name}:${hash}\n`)
  }

  /** A date may also be written as YYYY-MM-DD. */
  async setAgeing(name: string, ageing: Partial<Record<keyof Ageing, number | string>>): Promise<void> {
    const { lstchg, min, max, warn, inact, expire } = ageing
    const days = { lastday: lstchg, mindays: min, maxdays: max, warndays: warn, inactive: inact, expiredate: expire }
    const options = longOptions(days)
    if (options.length > 0) await this.#run(['chage', ...options, '--', name])
  }

  addGroup({ name, gid, system, non_unique }: Args<typeof NEW_GROUP_PARAMS>): Promise<void> {
    const options = longOptions({ gid: given(gid), system, 'non-unique': non_unique && given(gid) !== undefined })
    return this.#run(['groupadd', ...options, '--', name])
  }

  setGroupId(name: string, gid: number, nonUnique: boolean): Promise<void> {
    return this.#run(['groupmod', ...longOptions({ gid, 'non-unique': nonUnique }), '--', name])
  }

  setMembers(name: string, members: readonly string[]): Promise<void> {
    return this.#run(['gpasswd', '--members', members.join(','), '--', name])
  }

  editMember(name: string, action: 'add' | 'delete', user: string): Promise<void> {
    return this.#run(['gpasswd', `--${action}`, user, '--', name])
  }

  removeGroup(name: string): Promise<void> {
    return this.#run(['groupdel', '--', name])
  }

  async #run(argv: Argv, stdin?: string): Promise<void> {
    await runChecked(argv, { stdin }).finally(() => this.read.forget())
  }
}

/** An empty text counts as left out. */
export function given<T>(value: T | '' | undefined): T | undefined {
  return value === '' ? undefined : value
}
