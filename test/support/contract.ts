import { expect } from 'vitest'
import { noteCase } from './contract-suites.ts'

/** One state's result, as ordinary JavaScript data. */
export interface StateResult {
  result: boolean | null
  comment: string
  changes: Record<string, unknown>
  warnings?: string[]
}

/** One state, wherever it runs. */
export interface Subject {
  /** The state function, such as `file.managed`. */
  state: string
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
  /** Why the real run fails although it makes its change. */
  fails?: string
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
  expect(real.result, `the real run's result: ${real.comment}`).toBe(terms.fails === undefined)
  expect(real.changes, 'the real run should say what changed').not.toEqual({})
  expect(dry.changes, 'the dry run should predict the real one').toEqual(terms.predicts ?? real.changes)
  const after = await subject.snapshot()
  if (terms.invisible === undefined) expect(after, 'the real run should change something').not.toEqual(before)

  if (terms.repeats === undefined) await expectUntouched(subject, true, after)
  noteCase(subject.state)
  return real
}

/** For a state whose act changes nothing that it can report, such as a request: only the real run acts. */
export async function expectAct(subject: Subject): Promise<StateResult> {
  const before = await subject.snapshot()
  expect(await subject.apply({ test: true })).toMatchObject({ result: null })
  expect(await subject.snapshot(), 'the dry run should not act').toEqual(before)
  const real = await subject.apply({ test: false })
  expect({ result: real.result, changes: real.changes }, real.comment).toEqual({ result: true, changes: {} })
  expect(await subject.snapshot(), 'the real run should act').not.toEqual(before)
  noteCase(subject.state)
  return real
}

/** Both kinds of run succeed, report nothing and change nothing. Gives the real run's result. */
export async function expectNoChange(subject: Subject): Promise<StateResult> {
  const real = await expectUntouched(subject, true, await subject.snapshot())
  noteCase(subject.state)
  return real
}

/** Both kinds of run fail and change nothing. Gives the real run's result. */
export async function expectRefusal(subject: Subject): Promise<StateResult> {
  const real = await expectUntouched(subject, false, await subject.snapshot())
  // Any state can be made to fail, so a refusal counts as a case only for the one that can do nothing else.
  if (subject.state === 'test.fail_without_changes') noteCase(subject.state)
  return real
}

async function expectUntouched(subject: Subject, result: boolean, before: unknown): Promise<StateResult> {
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
