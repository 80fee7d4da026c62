import manifest from '../../package.json' with { type: 'json' }

export const BRINE_VERSION: string = manifest.version

/** The Salt release whose behaviour Brine follows, which the `saltversion` grains report. */
export const SALT_VERSION = [3006, 30] as const
