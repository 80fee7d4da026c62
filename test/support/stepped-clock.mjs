// Preloaded into a daemon: its wall clock is off by the milliseconds in the file that CLOCK_STEP_FILE names.
import { readFileSync } from 'node:fs'

const RealDate = Date
const now = () => RealDate.now() + Number(readFileSync(process.env.CLOCK_STEP_FILE, 'utf8'))
globalThis.Date = new Proxy(RealDate, {
  construct: (target, args) => new target(...(args.length === 0 ? [now()] : args)),
  get: (target, key) => (key === 'now' ? now : target[key]),
})
