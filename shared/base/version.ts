import manifest from '../../package.json' with { type: 'json' }

export const BRINE_VERSION: string = manifest.version

/** The Salt release whose behaviour Brine follows, which the `saltversion` grains report. */
export const SALT_VERSION = [3006, 30] as const

/** The launcher gives each bundle its own hash. There is none where the source runs unbundled. */
declare const bundleHash: string | undefined

/** Differs between any two programs that might compute something differently, even within one release. */
export const BUILD = `${BRINE_VERSION} ${typeof bundleHash === 'string' ? bundleHash : 'source'} ${process.version}`
