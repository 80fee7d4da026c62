import type { Params } from '../params/params.ts'

/** The options of pillar, on a master or a masterless minion. */
export const PILLAR_OPTIONS = {} satisfies Params
