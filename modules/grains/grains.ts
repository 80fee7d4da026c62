import type { Plain } from '../../shared/data/values/convert.ts'

/** Some of the core grains. One that is undefined does not apply to this host. */
export type Grains = { readonly [name: string]: Plain | undefined }
