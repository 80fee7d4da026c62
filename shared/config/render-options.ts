import type { Params } from '../params/params.ts'

/** The options of templates and renderers. */
export const RENDER_OPTIONS = {} satisfies Params
