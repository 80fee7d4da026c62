import { hostFiles } from '../../../../modules/files/backend.ts'
import { isExpected } from '../../../../shared/base/errors/brine-error.ts'
import type { Plain } from '../../../../shared/data/values/convert.ts'
import type { Applied, Change } from '../../../api/plan.ts'
import type { Host } from '../../../api/state.ts'

/** The change to one entry of a folder that `file.recurse` keeps. */
interface Step {
  readonly path: string
  readonly step: Change
}

type StepOutcome = { readonly path: string } & ({ readonly changes: Plain } | { readonly error: unknown })

/** Files that are written together share their requests to the master and their waits for the disk. */
const FILES_AT_ONCE = 16

/** In order, with only neighbours that may go `together` in one batch. */
export function* inBatches(steps: ReadonlyMap<string, Change>, together: (path: string) => boolean): Generator<Step[]> {
  let batch: Step[] = []
  for (const [path, step] of steps) {
    const first = batch[0]
    if (first !== undefined && !(batch.length < FILES_AT_ONCE && together(first.path) && together(path))) {
      yield batch
      batch = []
    }
    batch.push({ path, step })
  }
  yield batch
}

/** One file that fails does not stop the others, and what did change is reported. */
export async function applySteps(
  host: Host,
  name: string,
  batches: Iterable<readonly Step[]>,
  strays: readonly string[],
): Promise<Applied> {
  const changes = new Map<string, Plain>()
  const failures: string[] = []
  for (const batch of batches) {
    for (const outcome of await Promise.all(batch.map((step) => attempt(host, step)))) {
      if ('changes' in outcome) changes.set(outcome.path, outcome.changes)
      else if (isExpected(outcome.error)) failures.push(`#### ${outcome.path} ####\n${outcome.error.message}`)
      else throw outcome.error
    }
  }
  if (failures.length > 0) return { comment: failures.join('\n\n'), changes, failed: true }
  for (const path of strays) await host.write(hostFiles).remove(path)
  return {
    comment: `Recursively updated ${name}`,
    changes: strays.length > 0 ? changes.set('removed', strays) : changes,
  }
}

async function attempt(host: Host, { path, step }: Step): Promise<StepOutcome> {
  try {
    return { path, changes: (await step.apply(host)).changes ?? step.changes }
  } catch (error) {
    return { path, error }
  }
}
