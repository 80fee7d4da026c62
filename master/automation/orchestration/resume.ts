// Keeps an orchestration's plan and the results of its steps in its job's journal, so that it goes on after a crash.

import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import type { LowState } from '../../../states/compile/compile.ts'
import { type Chunk, chunkOf, functionOf, tagOf } from '../../../states/compile/lower.ts'
import { nowhere } from '../../../states/compile/problems.ts'
import { type Ending, unchanged } from '../../../states/run/ending.ts'
import type { Session } from '../../../states/run/session.ts'
import type { RunnerAccess, RunningJob } from '../runner.ts'

/** These only wait, or send jobs that are known again, so one that was under way can be taken up. */
const RESUMABLE = /^(salt\.(state|function)|http\.wait_for_successful_query|loop\.\w+|test\.\w+)$/

const MAX_SHORTENED_COMMENT = 2 ** 20

const INTERRUPTED = unchanged(
  false,
  'The master stopped while this state ran. It may have done all of its work, some or none, and is not run again.',
)

/** Templates are rendered once: what they read may have changed by the time of a later attempt. */
export async function compileOnce({ journal }: RunningJob, compile: () => Promise<LowState>): Promise<LowState> {
  let fresh: LowState | undefined
  const plan = await journal.step({
    name: 'compile',
    matchBy: 'contents',
    async run() {
      fresh = await compile()
      return [fresh.chunks.map(({ low }) => low), [...fresh.rendered]]
    },
  })
  const [lows = [], rendered = []] = (sequenceItems(plan) ?? []).map((list) => sequenceItems(list) ?? [])
  // Only a fresh compile knows where in its file each state stands.
  if (fresh !== undefined && fresh.chunks[0]?.low === lows[0]) return fresh
  return { chunks: lows.map((low) => chunkOf(low as Dict, nowhere)), rendered: new Set(rendered.map(str)) }
}

export function journalSteps({ journal, cancelled }: RunningJob, runners: RunnerAccess): Session['intercept'] {
  const isResumable = (chunk: Chunk): boolean =>
    functionOf(chunk) === 'salt.runner'
      ? runners.builtIn.get(chunk.name)?.resumable === true
      : RESUMABLE.test(functionOf(chunk))

  return async ({ chunk, applies }, run) => {
    // It keeps a journal of its own, from which a resumed run learns which events have been counted.
    if (functionOf(chunk) === 'salt.wait_for_event' && !cancelled.aborted) return run()
    const kept = await journal.step({
      name: `${applies ? 'apply' : 'predict'} ${tagOf(chunk)}`,
      matchBy: 'order',
      run: async () =>
        toValue(cancelled.aborted ? unchanged(false, 'Not run, since the job was cancelled.') : await run()),
      interrupted: applies && !isResumable(chunk) ? toValue(INTERRUPTED) : undefined,
      shorten: (whole) => toValue(shortened(toEnding(whole))),
    })
    return toEnding(kept)
  }
}

/** The comment is not cut, since a part of a secret would no longer be masked. */
function shortened(ending: Ending): Ending {
  return {
    ...ending,
    comment: ending.comment.length > MAX_SHORTENED_COMMENT ? 'The comment was too large to keep.' : ending.comment,
    changes: ending.changes.size === 0 ? ending.changes : Dict.of({ lost: 'They were too large to keep.' }),
  }
}

function toValue({ result, comment, changes, warnings = [], skippedBy }: Ending): Value {
  return [result, comment, changes, [...warnings], skippedBy ?? null]
}

function toEnding(value: Value): Ending {
  const [result, comment, changes, warnings, skippedBy] = value as [
    Ending['result'],
    string,
    Dict,
    string[],
    Ending['skippedBy'] | null,
  ]
  return { result, comment, changes, warnings, skippedBy: skippedBy ?? undefined }
}
