import { expect } from 'vitest'

/** One state's result, as ordinary JavaScript data. */
export interface StateResult {
  result: boolean | null
  comment: string
  changes: Record<string, unknown>
  warnings?: string[]
}

/** One state, wherever it runs. */
export interface Subject {
  apply(options: { test: boolean }): Promise<StateResult>
  /** All that the state could change, in a form that `toEqual` can compare. */
  snapshot(): unknown
}

export interface Terms {
  /** What the dry run reports, where that is shaped differently from the real run's `changes`, as Salt's often is. */
  predicts?: unknown
  /** Why the state changes something on every run, as `cmd.run` does. */
  repeats?: string
  /** Why the change does not show in the snapshot. */
  invisible?: string
}

/**
 * What every state promises when there is something to do: a dry run changes nothing, it predicts the real run, and a
 * second run changes nothing. Gives the real run's result.
 */
export async function expectChange(subject: Subject, terms: Terms = {}): Promise<StateResult> {
  const before = await subject.snapshot()
  const dry = await subject.apply({ test: true })
  expect(dry.result, `the dry run should see a change: ${dry.comment}`).toBeNull()
  expect(dry.changes, 'the dry run should say what would change').not.toEqual({})
  expect(await subject.snapshot(), 'the dry run should change nothing').toEqual(before)

  const real = await subject.apply({ test: false })
  expect(real.result, `the real run should succeed: ${real.comment}`).toBe(true)
  expect(real.changes, 'the real run should say what changed').not.toEqual({})
  expect(dry.changes, 'the dry run should predict the real one').toEqual(terms.predicts ?? real.changes)
  if (terms.invisible === undefined)
    expect(await subject.snapshot(), 'the real run should change something').not.toEqual(before)

  if (terms.repeats === undefined) await expectNoChange(subject)
  return real
}

/** Both kinds of run succeed, report nothing and change nothing. Gives the real run's result. */
export function expectNoChange(subject: Subject): Promise<StateResult> {
  return expectUntouched(subject, true)
}

/** Both kinds of run fail and change nothing. Gives the real run's result. */
export function expectRefusal(subject: Subject): Promise<StateResult> {
  return expectUntouched(subject, false)
}

async function expectUntouched(subject: Subject, result: boolean): Promise<StateResult> {
  const before = await subject.snapshot()
  const run = async (test: boolean) => {
    const outcome = await subject.apply({ test })
    const which = test ? 'dry run' : 'real run'
    expect({ result: outcome.result, changes: outcome.changes }, `${which}: ${outcome.comment}`).toEqual({
      result,
      changes: {},
    })
    expect(await subject.snapshot(), `the ${which} should change nothing`).toEqual(before)
    return outcome
  }
  await run(true)
  return run(false)
}
