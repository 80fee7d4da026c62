import { expect } from 'vitest'
import { noteCase } from './contract-suites.ts'

type Changes = Record<string, unknown>

/** One state's result, as ordinary JavaScript data. */
export interface StateResult {
  result: boolean | null
  comment: string
  changes: Changes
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
  /**
   * The fields of the real run's `changes` that nobody can know beforehand, such as a command's output. A list stands for
   * a nested field. All the others must be predicted, and so must not be named here.
   */
  unknowable?: (string | string[])[]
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
  expectPrediction(dry.changes, real.changes, terms.unknowable ?? [])
  const after = await subject.snapshot()
  if (terms.invisible === undefined) expect(after, 'the real run should change something').not.toEqual(before)

  if (terms.repeats === undefined) await expectUntouched(subject, true, after)
  noteCase(subject.state)
  return real
}

function expectPrediction(dry: Changes, real: Changes, unknowable: (string | string[])[]): void {
  const [predicted, actual] = [structuredClone(dry), structuredClone(real)]
  for (const field of unknowable) {
    const path = [field].flat()
    const value = takeOut(actual, path)
    expect(value, `the real run should report ${path}`).toBeDefined()
    expect(takeOut(predicted, path), `${path} is predicted, so it is not unknowable`).not.toEqual(value)
  }
  // A dry run must report something. Where it can know nothing, that is a stand-in, such as the command line.
  if (Object.keys(actual).length > 0) expect(predicted, 'the dry run should predict the real one').toEqual(actual)
}

function takeOut(changes: Changes, [key, ...rest]: string[]): unknown {
  const value = changes[key]
  if (rest.length > 0) return takeOut((value ?? {}) as Changes, rest)
  delete changes[key]
  return value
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
