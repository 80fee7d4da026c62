import { closeSync, openSync } from 'node:fs'
import { type Context, createContext, Script } from 'node:vm'
import { BrineError } from '../../base/errors/brine-error.ts'

const REGEX_TIME_LIMIT_MS = 2000
const TIMER_DESCRIPTORS = 6

let runner: { script: Script; context: Context } | undefined
let limited = false

/**
 * Runs synchronous `work` and interrupts it at the limit. Arming the limit starts a thread, so put a batch of matches
 * under one. `node:vm` serves only as a timer here: no user's code runs in it.
 */
export function withRegexTimeLimit<T>(work: () => T, limitMs = REGEX_TIME_LIMIT_MS): T {
  if (limited) return work()
  requireSpareDescriptors()
  runner ??= { script: new Script('work()'), context: createContext() }
  runner.context.work = work
  limited = true
  try {
    return runner.script.runInContext(runner.context, { timeout: limitMs, displayErrors: false })
  } catch (error) {
    // The error belongs to the other context, so `instanceof Error` does not hold.
    if (Object(error).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error
    throw new BrineError('limit', `a regular expression ran past the time limit of ${limitMs} ms`)
  } finally {
    limited = false
    runner.context.work = undefined
  }
}

/** The timer's thread needs a few descriptors, and Node aborts the whole process if it cannot have them. */
function requireSpareDescriptors(): void {
  const opened: number[] = []
  try {
    while (opened.length < TIMER_DESCRIPTORS) opened.push(openSync('/dev/null', 'r'))
  } finally {
    for (const descriptor of opened) closeSync(descriptor)
  }
}
