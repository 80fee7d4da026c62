import { resolve } from 'node:path'
import type { Context } from '../../modules/api/context.ts'
import type { Permissions } from '../../modules/files/host/permissions.ts'
import { fileSources } from '../../modules/files/sources/backend.ts'
import type { Args, Params } from '../../shared/data/params/params.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { converged } from '../api/plan.ts'
import { defineState, type PlannedState, type Probe } from '../api/state.ts'
import { nowhere } from '../compile/problems.ts'
import { listSourceTree } from '../functions/files/common/source-tree.ts'
import { inlineContents } from '../functions/files/content/inline-contents.ts'
import { inlineBody, managed, sourceBody } from '../functions/files/content/managed.ts'
import { recurse } from '../functions/files/content/recurse.ts'
import { callFunction } from '../run/call-state.ts'

/** What `file.managed` would write for a chunk, by its own code, but without a look at the target or its owner. */
export async function managedBytes(low: Dict, context: Context, lowstate = [low]): Promise<Uint8Array> {
  let bytes: Uint8Array = new Uint8Array()
  await inPlaceOfPlan(managed, low, context, lowstate, async (args, probe) => {
    const { name: path, source = [] } = args
    const placement = { ...placementOf(path, args, args.mode), flags: args.attrs }
    const open = () => probe.read(fileSources).open(source, { ...args, saltenv: context.saltenv, target: path })
    const contents = inlineContents(args, probe)
    if (contents === undefined && source.length === 0) return
    const body =
      contents === undefined
        ? await sourceBody(probe, args, placement, await open())
        : await inlineBody(probe, args, placement, contents)
    if (body !== undefined) bytes = body instanceof Uint8Array ? body : await body.bytes()
  })
  return bytes
}

/** Renders each file of a `file.recurse` chunk in the same way. One that fails does not stop the others. */
export function renderRecursed(
  low: Dict,
  context: Context,
  lowstate: Dict[],
  report: (error: unknown) => void,
): Promise<void> {
  const { saltenv } = context
  return inPlaceOfPlan(recurse, low, context, lowstate, async (args, probe) => {
    const { files } = await listSourceTree(probe, resolve(args.name), args, saltenv)
    for (const [path, url] of files) {
      const source = await probe.read(fileSources).open([{ url }], { saltenv })
      await sourceBody(probe, args, placementOf(path, args, args.file_mode), source).catch(report)
    }
  })
}

function placementOf(path: string, { user, group }: Pick<Permissions, 'user' | 'group'>, mode?: number | 'keep') {
  return { path, permissions: { user, group, mode: mode === 'keep' ? undefined : mode }, makedirs: false }
}

async function inPlaceOfPlan<P extends Params>(
  { name, summary, params }: PlannedState<P>,
  low: Dict,
  context: Context,
  lowstate: Dict[],
  render: (args: Args<P>, probe: Probe) => Promise<void>,
): Promise<void> {
  const plan = (args: Args<P>, probe: Probe) => render(args, probe).then(() => converged('rendered'))
  await callFunction(defineState({ name, summary, params, plan }), low, {
    mode: 'dry-run',
    context,
    scope: await context.renderScope(),
    lowstate,
    mayBeSupplied: false,
    locate: nowhere,
    warn: () => {},
    beforeChange: () => {},
  })
}
