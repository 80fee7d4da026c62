import { hostFiles } from '../../../../modules/files/backend.ts'
import { account, OWNER_PARAMS, type Permissions } from '../../../../modules/files/host/permissions.ts'
import { type Args, optional } from '../../../../shared/data/params/params.ts'
import type { Probe } from '../../../api/state.ts'
import type { PathProbe } from './path-state.ts'

export const OWNERSHIP_PARAMS = { ...OWNER_PARAMS, owner: optional(account, 'An older name for `user`.') }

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
