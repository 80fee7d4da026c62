import type { Context } from '../../modules/api/context.ts'
import { defineFunction } from '../../modules/api/function.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../shared/base/errors/suggest.ts'
import { type Args, optional, required } from '../../shared/data/params/params.ts'
import { text } from '../../shared/data/params/types.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { High } from '../compile/high.ts'
import { RETCODE, RunRefused } from '../compile/problems.ts'
import { whyDisabled } from '../run/disabled.ts'
import { pinnedSaltenv } from '../run/session.ts'
import { APPLY_PARAMS, leavesTreeWhole, names, UNSUPPORTED } from './params.ts'
import { exclusively, resultsOf, withoutUneventful } from './running.ts'
import { kindsToSync, openSynced, sync } from './sync.ts'
import { compileOrRefuse, Tree } from './tree.ts'

type ApplyArgs = Args<typeof APPLY_PARAMS>

const MODS = 'SLS names or globs, separated by commas.'
const APPLY = { mods: optional(names, `${MODS} Left out, what the top file assigns.`), ...APPLY_PARAMS }

export const apply = defineFunction({
  name: 'state.apply',
  summary: 'Apply the named SLS files, or all that the top file assigns.',
  params: APPLY,
  unsupported: UNSUPPORTED,
  examples: ['state.apply', 'state.apply nginx,users test=True', `state.apply app pillar='{"version": 2}'`],
  effect: 'writes',
  run: (args, context) => applyEither('state.apply', args, context),
})

export const test = defineFunction({
  name: 'state.test',
  summary: 'Report what `state.apply` would change, and change nothing.',
  params: APPLY,
  unsupported: UNSUPPORTED,
  effect: 'writes',
  run: (args, context) => applyEither('state.test', { ...args, test: true }, context),
})

export const highstate = defineFunction({
  name: 'state.highstate',
  maxPositional: 2,
  summary: 'Sync extensions, then apply all that the top file assigns to this minion.',
  params: APPLY_PARAMS,
  unsupported: UNSUPPORTED,
  effect: 'writes',
  run: (args, context) => applyTop('state.highstate', args, context),
})

export const top = defineFunction({
  name: 'state.top',
  summary: 'Run a highstate from another top file.',
  params: { topfn: required(text, 'The top file, relative to the file roots.'), ...APPLY_PARAMS },
  unsupported: UNSUPPORTED,
  examples: ['state.top maintenance.sls'],
  effect: 'writes',
  async run(args, context) {
    const inner = context.derive({ opts: context.opts.copy().set('state_top', args.topfn) })
    const results = await applyTop('state.top', args, inner)
    context.fail(inner.retcode)
    return results
  },
})

export const sls = defineFunction({
  name: 'state.sls',
  maxPositional: 2,
  summary: 'Apply the named SLS files.',
  params: { mods: required(names, MODS), ...APPLY_PARAMS },
  unsupported: UNSUPPORTED,
  effect: 'writes',
  run: (args, context) => applyNamed('state.sls', args.mods, args, context),
})

export const slsId = defineFunction({
  name: 'state.sls_id',
  maxPositional: 4,
  summary: 'Apply one ID of the named SLS files, with the states that it requires.',
  params: { id_: required(text, 'The ID.'), mods: required(names, MODS), ...APPLY_PARAMS },
  unsupported: UNSUPPORTED,
  examples: ['state.sls_id nginx-config nginx'],
  effect: 'writes',
  run: (args, context) => applyNamed('state.sls_id', args.mods, args, context, args.id_),
})

function applyEither(fun: string, args: Args<typeof APPLY>, context: Context): Promise<Plain> {
  if (args.mods === undefined) return applyTop(fun, args, context)
  return applyNamed(fun, args.mods, args, context)
}

function applyTop(fun: string, args: ApplyArgs, context: Context): Promise<Plain> {
  return exclusively(fun, args, context, async () => {
    refuseDisabled(['highstate'], context)
    await takeRevision(args, context)
    context.ownHighstate = leavesTreeWhole(args) && (await usesOwnEnvironments(args, context))
    const tree = await openSynced(args, context)
    const wanted = await tree.wanted()
    const high = await tree.gather((gatherer) => gatherer.addAll(wanted))
    if (high.declarations.size > 0) return applyHigh(high, tree, args, context)
    context.fail(RETCODE.failedState)
    const comment =
      wanted.length === 0 ? 'No Top file or master_tops data matches found.' : 'No states found for this minion'
    return { 'no_|-states_|-states_|-None': { result: false, comment, name: 'No States', changes: {}, __run_num__: 0 } }
  })
}

/** Whether the environments that a call names, if any, are those that the minion would have used without them. */
async function usesOwnEnvironments({ saltenv, pillarenv }: ApplyArgs, { opts, files }: Context): Promise<boolean> {
  if (pillarenv !== undefined && pillarenv !== opts.get('pillarenv')) return false
  if (saltenv === undefined || saltenv === opts.get('saltenv')) return true
  if (isTruthy(opts.get('saltenv')) || isTruthy(opts.get('pillarenv_from_saltenv'))) return false
  return (await files.environments()).join() === saltenv
}

function applyNamed(fun: string, mods: string[], args: ApplyArgs, context: Context, onlyId?: string): Promise<Plain> {
  // An empty name is most likely an unset shell variable, and must not pass for a run with nothing to do.
  if (mods.length === 0) throw new BrineError('invalid', `${fun} was given an empty list of SLS names`)
  return exclusively(fun, args, context, async () => {
    refuseDisabled(mods, context)
    await takeRevision(args, context)
    if (args.sync_mods) await sync(kindsToSync(args.sync_mods), [pinnedSaltenv(args, context) ?? 'base'], context)
    const tree = await Tree.open(args, context)
    const high = await tree.render(mods)
    if (onlyId !== undefined && !high.declarations.has(onlyId))
      throw new BrineError(
        'not_found',
        `No matches for ID '${onlyId}' found in SLS '${mods.join()}' within saltenv '${tree.session.context.saltenv}'.` +
          didYouMean(onlyId, high.declarations.keys()),
      )
    return applyHigh(high, tree, args, context, onlyId)
  })
}

async function applyHigh(high: High, tree: Tree, args: ApplyArgs, context: Context, onlyId?: string): Promise<Dict> {
  const results = await resultsOf(compileOrRefuse(high, args.exclude), tree, context, onlyId)
  return args.terse ? withoutUneventful(results) : results
}

async function takeRevision(args: ApplyArgs, context: Context): Promise<void> {
  if (args.revision === undefined) return
  if (context.files.rollBack === undefined) throw new BrineError('invalid', 'revision= needs trees that come from git')
  await context.files.rollBack(args.revision, pinnedSaltenv(args, context) ?? 'base')
}

function refuseDisabled(mods: readonly string[], context: Context): void {
  const reasons = mods.flatMap((name) => whyDisabled('file', name, context) ?? [])
  if (reasons.length > 0) throw new RunRefused(reasons)
}
