import { dirname, isAbsolute } from 'node:path'
import type { Declaration } from '../../../../modules/api/function.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import type { MaybePromise } from '../../../../shared/base/async/maybe-promise.ts'
import { hasCode } from '../../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, type Param, type Params } from '../../../../shared/data/params/params.ts'
import { flag } from '../../../../shared/data/params/types.ts'
import { blocked, type Plan, refused } from '../../../api/plan.ts'
import type { PlannedState, Probe } from '../../../api/state.ts'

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

export const MAKEDIRS_PARAM = defaulted(flag, false, 'Makes missing parent folders.')

export const WINDOWS_ARGUMENTS = ['win_owner', 'win_perms', 'win_deny_perms', 'win_inheritance', 'win_perms_reset']

/** Blocks the state unless the folder for `path` exists or is to be made. */
export function requireParent(probe: PathProbe, path: string, makedirs: boolean, complaint: string): void {
  if (!makedirs && !probe.read(hostFiles).isDirectory(dirname(path))) probe.lack(complaint)
}

export function isEmpty(changes: object): boolean {
  return Object.keys(changes).length === 0
}
