/** The beacons that are built in. Only a minion's daemon runs them, but the linter and a master need their names. */
export const BEACON_KINDS = ['diskusage', 'inotify', 'load', 'service'] as const

export type BeaconKind = (typeof BEACON_KINDS)[number]
