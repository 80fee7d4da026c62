import type { Args } from '../../../shared/data/params/params.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { parseTarget } from '../../../shared/targeting/parse-target.ts'
import type { NODEGROUPS_PARAMS } from './params.ts'
import type { SourceCall } from './source.ts'

export async function nodegroupsSource({ pillar_name }: Args<typeof NODEGROUPS_PARAMS>, call: SourceCall) {
  return new Dict([[pillar_name || 'nodegroups', await groupsOf(call)]])
}

/** The nodegroups that the minion is in, of all or of those in `among`. A pillar target sees the pillar so far. */
export async function groupsOf({ id, context, nodegroups }: SourceCall, among?: readonly string[]): Promise<string[]> {
  const candidate = { id, grains: context.grains, pillar: await context.pillar() }
  const defined = Array.from(nodegroups.keys(), (name) => str(name))
  const names = among?.filter((name) => defined.includes(name)) ?? defined
  return names.filter((name) => parseTarget(name, 'nodegroup', { nodegroups }).matches(candidate))
}
