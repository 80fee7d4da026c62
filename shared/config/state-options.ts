import type { Params } from '../params/params.ts'

/** The options of the state system. */
export const STATE_OPTIONS = {} satisfies Params
