import { dirname, isAbsolute } from 'node:path'
import type { Declaration } from '../../../modules/api/function.ts'
import { hostFiles } from '../../../modules/files/backend.ts'
import { account, OWNER_PARAMS, type Permissions } from '../../../modules/files/host/permissions.ts'
import type { MaybePromise } from '../../../shared/async/maybe-promise.ts'
import { hasCode } from '../../../shared/errors/brine-error.ts'
import { type Args, defaulted, optional, type Param, type Params } from '../../../shared/params/params.ts'
import { flag } from '../../../shared/params/types.ts'
import { blocked, type Plan, refused } from '../../api/plan.ts'
import type { PlannedState, Probe } from '../../api/state.ts'

export interface PathProbe extends Probe {
  /** Blocks the state, but lets it finish planning, so that a dry run can still say what it would change. */
  lack(what: string): void
}

interface PathState<P extends Params> extends Declaration<P> {
  plan(path: string, args: Args<P>, probe: PathProbe): MaybePromise<Plan>
}

/**
 * A state whose `name` is an absolute path, with `~` expanded. While it plans, an error with the code `unavailable`
 * means that the host lacks something that an earlier state might supply, so the state is blocked.
 */
export function definePathState<P extends Params & { name: Param<string> }>(definition: PathState<P>): PlannedState<P> {
  return {
    ...definition,
    async plan(args, probe) {
      const path = await probe.read(hostFiles).expandHome(String(args.name))
      if (!isAbsolute(path)) return refused(`Specified file ${path} is not an absolute path`)
      if (path.includes('\0')) return refused('A path cannot hold a NUL character')
      const lacking: string[] = []
      try {
        const plan = await definition.plan(path, args, { ...probe, lack: (what) => lacking.push(what) })
        if (lacking[0] === undefined || plan.kind === 'refused') return plan
        return blocked(lacking[0], 'changes' in plan ? plan.changes : undefined)
      } catch (error) {
        if (hasCode(error, 'unavailable')) return blocked(error.message)
        throw error
      }
    },
  }
}

export const OWNERSHIP_PARAMS = { ...OWNER_PARAMS, owner: optional(account, 'An older name for `user`.') }

export const MAKEDIRS_PARAM = defaulted(flag, false, 'Makes missing parent folders.')

export const WINDOWS_ARGUMENTS = ['win_owner', 'win_perms', 'win_deny_perms', 'win_inheritance', 'win_perms_reset']

/** The user and group that the arguments name. The state is blocked unless they exist. */
export async function requireOwner(
  probe: PathProbe,
  args: Partial<Args<typeof OWNERSHIP_PARAMS>>,
): Promise<Permissions> {
  const [user, group] = [args.user ?? args.owner, args.group].map((name) => (name === '' ? undefined : name))
  const missing = await probe.read(hostFiles).missingOwner({ user, group })
  if (missing !== undefined) probe.lack(missing)
  return { user, group }
}

/** Fills in what is left out: the user that Brine runs as, and the user's primary group. */
export async function withDefaultOwner(probe: Probe, { user, group }: Permissions): Promise<Permissions> {
  const { uid, gid } = ownIds()
  if (user === undefined) return { user: uid, group: group ?? gid }
  return { user, group: group ?? (await probe.read(hostFiles).users.find(user))?.gid ?? gid }
}

export function ownIds(): { uid: number; gid: number } {
  return { uid: process.geteuid?.() ?? 0, gid: process.getegid?.() ?? 0 }
}

/** Blocks the state unless the folder for `path` exists or is to be made. */
export function requireParent(probe: PathProbe, path: string, makedirs: boolean, complaint: string): void {
  if (!makedirs && !probe.read(hostFiles).isDirectory(dirname(path))) probe.lack(complaint)
}

export function isEmpty(changes: object): boolean {
  return Object.keys(changes).length === 0
}
