import { isDeepStrictEqual } from 'node:util'
import { git } from '../../../modules/git/backend.ts'
import { AS_USER, absolutePath, configCall, operand, UNSUPPORTED } from '../../../modules/git/params.ts'
import { canonicalKey, configScope } from '../../../modules/git/reader.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { either, flag, listOf, refine, text } from '../../../shared/data/params/types.ts'
import { compileRegex, RegexFlag } from '../../../shared/data/python/regex.ts'
import { blocked, converged, planWrite, refused } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'

const SCOPE = {
  repo: optional(absolutePath, 'The repository.'),
  ...AS_USER,
  global: defaulted(flag, false, "Uses the user's own settings instead of a repository's."),
}

export const configSet = defineState({
  name: 'git.config_set',
  summary: 'Keep a setting of git.',
  params: {
    name: required(operand, 'The name of the setting.'),
    value: optional(text, 'Its value.'),
    multivar: optional(
      either(
        listOf(text),
        refine(text, 'values parted by commas', (values) => values.split(',')),
      ),
      'Its several values.',
    ),
    ...SCOPE,
  },
  unsupported: UNSUPPORTED,
  examples: ['user.name: {git.config_set: [{value: Deploy}, {user: deploy}, {global: true}]}'],
  async plan(args, probe) {
    const { name, value, multivar } = args
    const wanted = value === undefined ? multivar : [value]
    if (!wanted?.length || (value !== undefined && multivar)) return refused("Give either 'value' or 'multivar'")
    const call = configCall(args.repo, args)
    const obstacle = await findObstacle(args, probe)
    const old = obstacle === undefined ? (await probe.read(git).config(call)).get(canonicalKey(name)) : undefined
    const changes = new Map([[name, { old: old ?? null, new: wanted }]])
    if (obstacle !== undefined) return blocked(obstacle, changes)
    if (isDeepStrictEqual(old, wanted)) return converged(`'${name}' is already set`)
    return planWrite({ comment: `'${name}' would be set`, done: `'${name}' was set`, changes }, (host) =>
      host.write(git).setConfig(call, name, wanted),
    )
  },
})

export const configUnset = defineState({
  name: 'git.config_unset',
  summary: 'Keep settings of git unset.',
  params: {
    name: required(text, 'A regular expression for the whole name of a setting.'),
    value_regex: optional(text, 'Only the values in which this regular expression is found.'),
    all: defaulted(flag, false, 'Allows several values of one setting to go.'),
    ...SCOPE,
  },
  unsupported: UNSUPPORTED,
  async plan(args, probe) {
    const call = configCall(args.repo, args)
    const obstacle = await findObstacle(args, probe)
    if (obstacle !== undefined) return blocked(obstacle)
    const keys = compileRegex(args.name, RegexFlag.IGNORECASE)
    const goes = (value: string) => compileRegex(args.value_regex ?? '').search(value) !== undefined
    const matching = [...(await probe.read(git).config(call))].filter(
      ([key, values]) => keys.fullmatch(key) && values.some(goes),
    )
    if (matching.length === 0) return converged('No matching keys are set')
    const changes = new Map(matching.map(([key, values]) => [key, values.filter(goes)]))
    const several = [...changes].find(([, values]) => values.length > 1)
    if (several && !args.all)
      return refused(`Multiple values of '${several[0]}' match. Set 'all' to True to unset them all`)
    return planWrite(
      {
        comment: `${changes.size} key(s) would have value(s) unset`,
        done: `${changes.size} key(s) had value(s) unset`,
        changes,
      },
      async (host) => {
        for (const [key, values] of matching) {
          const kept = values.filter((value) => !goes(value))
          if (kept.length > 0) await host.write(git).setConfig(call, key, kept)
          else await host.write(git).run(call, 'config', configScope(call), '--unset-all', '--', key)
        }
      },
    )
  },
})

async function findObstacle(args: Args<typeof SCOPE>, probe: Probe): Promise<string | undefined> {
  const { cwd, user } = configCall(args.repo, args)
  const read = probe.read(git)
  return cwd !== undefined && read.kindOf(cwd) === 'empty'
    ? `There is no repository in ${cwd}`
    : read.obstacle({ user })
}
