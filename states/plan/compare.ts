import { mkdtemp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { Catalog } from '../../modules/api/catalog.ts'
import { Context } from '../../modules/api/context.ts'
import { defineFunction } from '../../modules/api/function.ts'
import { builtInFunctions } from '../../modules/catalog.ts'
import { syncExtensions } from '../../modules/extensions/sync/sync.ts'
import { type Args, optional, required } from '../../shared/data/params/params.ts'
import { anything, dict, mapOf, refine, text } from '../../shared/data/params/types.ts'
import { deepCopy } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { Secrets } from '../../shared/secrets/secrets.ts'
import { stateFunctions } from '../commands/catalog.ts'
import { Tree } from '../commands/tree.ts'
import { Gatherer } from '../compile/gather.ts'
import type { Chunk } from '../compile/lower.ts'
import { Problems, RunRefused } from '../compile/problems.ts'
import { openExtensions } from '../extensions/open.ts'
import { openSession } from '../run/session.ts'
import { consumersIn, contentsOf } from './contents.ts'
import { differenceOf } from './difference.ts'
import { type Contents, compileForPlan, faultsOf, type Outline, refused } from './outline.ts'
import { applyPillarPatch, type FileOverlay, OverlaidSource, unpackFiles } from './overlay.ts'
import { describeDifference } from './verdict.ts'

const bytes = refine(anything, 'bytes', (value) => (value instanceof Uint8Array ? value : undefined))

const PARAMS = {
  files: required(bytes, 'The files in which the revisions differ from the deployed tree, packed.'),
  pillar: required(mapOf(dict), 'How the pillar differs from the deployed one, under `from` and under `to`.'),
  environment: required(text, 'The environment that the revisions stand in for.'),
  saltenv: optional(text, 'Take states from this environment alone.'),
  pillarenv: optional(text, 'Take pillar from this environment alone.'),
}

export const compare = defineFunction({
  name: 'plan.compare',
  summary:
    'For `state.plan live=True`: compile the highstate under two revisions, apply nothing, and give the difference.',
  params: PARAMS,
  // A template may run any command.
  effect: 'writes',
  async run(args, context) {
    const [from, to] = unpackFiles(args.files)
    const scratch = await mkdtemp(join(context.agent.dataDirectory, 'plan-'))
    try {
      const before = await outlineUnder({ side: 'from', overlay: from, scratch }, args, context)
      const after = await outlineUnder({ side: 'to', overlay: to, scratch }, args, context)
      const secrets = context.environment.secrets ?? new Secrets([])
      return { ...(await describeDifference(await differenceOf(before, after), () => secrets)) }
    } finally {
      await rm(scratch, { recursive: true, force: true })
    }
  },
})

interface Revision {
  readonly side: 'from' | 'to'
  readonly overlay: FileOverlay
  readonly scratch: string
}

/** The revision's custom modules are loaded from a scratch folder, so those that the minion has synced stay as they are. */
async function outlineUnder(
  { side, overlay, scratch }: Revision,
  args: Args<typeof PARAMS>,
  job: Context,
): Promise<Outline> {
  const folder = join(scratch, side)
  const files = new OverlaidSource(job.files, args.environment, overlay, scratch)
  const extensions = openExtensions({ folder, log: job.log, context: () => context })
  const functions = new Catalog([...builtInFunctions, stateFunctions, extensions.functions], extensions.saltFunctions)
  const { secrets } = job.environment
  const context: Context = new Context({
    ...job.environment,
    ...{ files, functions, runPython: extensions.runPython },
    grains: deepCopy(job.grains),
    // What the branch makes of a secret is masked in this job, and not remembered for later ones.
    noteSecret: (secret) => secrets?.add([secret]),
  })
  async function sync(saltenvs: readonly string[]): Promise<void> {
    if (!(await syncExtensions(files, folder, ['modules', 'utils'], saltenvs)).modified) return
    extensions.reload()
    functions.reload()
  }
  try {
    await sync([args.environment])
    const session = await openSession({ saltenv: args.saltenv, pillarenv: args.pillarenv, test: false }, context)
    applyPillarPatch(session.scope.pillar, deepCopy(args.pillar.get(side) ?? new Dict()))
    secrets?.addUnderKeys(session.scope.pillar)
    const tree = new Tree(session)
    const assigned = await tree.assigned()
    if (assigned.size > 0) await sync([...assigned.keys()])
    return await outlineOf(tree, [...assigned.values()].flat())
  } catch (error) {
    if (!(error instanceof RunRefused)) throw error
    return refused(error.messages.map((message) => ({ reason: message.split('\n')[0] ?? '' })))
  } finally {
    await extensions.close()
  }
}

async function outlineOf({ files, session }: Tree, wanted: Parameters<Gatherer['addAll']>[0]): Promise<Outline> {
  const problems = new Problems()
  const gatherer = new Gatherer(files, session.options.state_auto_order, problems)
  await gatherer.addAll(wanted).catch((error: unknown) => problems.caught(error))
  if (problems.errors.length > 0) return refused(faultsOf(problems.errors))
  const compiled = compileForPlan(gatherer.high)
  const contents = new Map<Chunk, Contents>()
  for (const consumer of compiled.refusals.length > 0 ? [] : consumersIn(compiled))
    contents.set(consumer.chunk, await contentsOf(consumer, session.context))
  return { ...compiled, contents }
}
