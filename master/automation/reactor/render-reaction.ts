import { readFile } from 'node:fs/promises'
import { BrineError, unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import { parseSaltUrl } from '../../../shared/system/files/salt-url.ts'
import { render } from '../../../shared/templates/render/render.ts'
import { decodeSource } from '../../../shared/templates/source-text.ts'
import { withRuntime } from '../orchestration/runtime.ts'
import type { RunnerCaller } from '../runner.ts'
import { RUNNER_ACCESS } from '../runners/call.ts'

/** Renders one reaction file, as it is now, for one event. The event is only ever a variable of the template. */
export function renderReaction(file: string, tag: string, data: Dict, caller: RunnerCaller): Promise<Value> {
  return withRuntime(caller, RUNNER_ACCESS, async ({ context }) => {
    const url = parseSaltUrl(file, 'base')
    const { path, saltenv } = url ?? { path: file, saltenv: 'base' }
    const contents = await (url ? context.files.read(path, saltenv) : unlessMissing(readFile(path)))
    if (contents === undefined) throw new BrineError('not_found', 'there is no such file')
    const { value } = await render(await context.derive({ saltenv }).renderScope(), {
      path,
      saltenv,
      text: decodeSource(contents, path),
      variables: Dict.of({ tag, data: deepCopy(data) }),
      checkOutput: (output) => refuseRawLines(output, [tag, data]),
    })
    return value
  })
}

/** What YAML takes for the end of a line. */
const LINE_BREAK = /[\n\r\x85\u2028\u2029]/

/** Whole lines from an event could declare any reaction at all, with the master's powers. */
function refuseRawLines(output: string, event: Value): void {
  for (const text of textsIn(event)) {
    // A break at the end adds no line of the sender's, and `| trim` leaves those in the middle.
    const lines = text.trimEnd()
    if (LINE_BREAK.test(lines) && output.includes(LINE_BREAK.test(lines.trim()) ? lines.trim() : lines))
      throw new BrineError(
        'denied',
        'it prints text of several lines from the event as it is, which could add reactions. Use `| json`',
      )
  }
}

function* textsIn(value: Value): Generator<string> {
  if (typeof value === 'string') yield value
  for (const item of value instanceof Dict ? [...value].flat() : (sequenceItems(value) ?? [])) yield* textsIn(item)
}
