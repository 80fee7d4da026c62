import { readFile } from 'node:fs/promises'
import { BrineError, unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import { parseSaltUrl } from '../../../shared/system/files/salt-url.ts'
import { PrintedValues } from '../../../shared/templates/render/printed-values.ts'
import { renderWithPlaceholders } from '../../../shared/templates/render/render.ts'
import { decodeSource } from '../../../shared/templates/source-text.ts'
import { withRuntime } from '../orchestration/runtime.ts'
import type { RunnerCaller } from '../runner.ts'
import { RUNNER_ACCESS } from '../runners/call.ts'
import { parseReactions, type Reaction } from './reactions.ts'

/** Renders one reaction file, as it is now, for one event. The event is only ever a variable of the template. */
export function renderReactions(file: string, tag: string, data: Dict, caller: RunnerCaller): Promise<Reaction[]> {
  return withRuntime(caller, RUNNER_ACCESS, async ({ context }) => {
    const url = parseSaltUrl(file, 'base')
    const { path, saltenv } = url ?? { path: file, saltenv: 'base' }
    const contents = await (url ? context.files.read(path, saltenv) : unlessMissing(readFile(path)))
    if (contents === undefined) throw new BrineError('not_found', 'there is no such file')
    const printed = new PrintedValues()
    const scope = await context.derive({ saltenv }).renderScope()
    const request = {
      path,
      saltenv,
      text: decodeSource(contents, path),
      variables: Dict.of({ tag, data: deepCopy(data) }),
    }
    const { value } = await renderWithPlaceholders(scope, request, printed)
    if (printed.hasWatched) return parseReactions(value, printed)
    // Python prints nothing, but may pass the event's texts on.
    const texts = new Set(textsIn([tag, data]))
    return parseReactions(
      printed.hide(value, (text) => texts.has(text)),
      printed,
    )
  })
}

function* textsIn(value: Value): Generator<string> {
  if (typeof value === 'string') yield value
  for (const item of value instanceof Dict ? [...value].flat() : (sequenceItems(value) ?? [])) yield* textsIn(item)
}
