import type { Context } from '../../modules/api/context.ts'
import { fileSources } from '../../modules/files/sources/backend.ts'
import { BrineError } from '../../shared/errors/brine-error.ts'
import type { Dict } from '../../shared/values/dict.ts'
import { converged } from '../../states/api/plan.ts'
import { defineState } from '../../states/api/state.ts'
import type { Body } from '../../states/functions/files/content/body.ts'
import { inlineContents } from '../../states/functions/files/content/inline-contents.ts'
import { fileFromSource, inlineBody, managed } from '../../states/functions/files/content/managed.ts'
import { callState } from '../../states/run/call-state.ts'

/** What `file.managed` would write for a chunk, by its own code, but without a look at the target or its owner. */
export async function managedBytes(chunk: Dict, context: Context): Promise<Uint8Array> {
  let body: Body | undefined
  const renderOnly = defineState({
    name: managed.name,
    summary: managed.summary,
    params: managed.params,
    async plan(args, probe) {
      const { name: path, user, group, mode, source = [] } = args
      const permissions = { user, group, mode: mode === 'keep' ? undefined : mode }
      const placement = { path, permissions, makedirs: false, flags: args.attrs }
      const contents = inlineContents(args, probe)
      if (contents === undefined) {
        const opened = await probe.read(fileSources).open(source, { ...args, saltenv: 'base', target: path })
        body = (await fileFromSource(probe, args, placement, opened, false)).body
      } else body = await inlineBody(probe, args, placement, contents)
      return converged('rendered')
    },
  })
  const { comment } = await callState(renderOnly, chunk, context, [chunk])
  if (body === undefined) throw new BrineError('failed', comment)
  return body instanceof Uint8Array ? body : body.bytes()
}
