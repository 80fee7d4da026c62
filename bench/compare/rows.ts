export const SALT_CACHED = 'Salt, pillar cache on'
export const BARE = 'bare ZeroMQ'

export type Peer = 'Salt' | typeof SALT_CACHED | 'Ansible' | typeof BARE
export type Contender = 'Brine' | Peer

export interface Sizes {
  readonly minions: number
  readonly simulated: number
}

export interface Row {
  work(sizes: Sizes): string
  readonly unit: 'ms' | 'MB'
  /** The least that each peer's figure must be, as a multiple of Brine's. */
  readonly targets: Partial<Record<Peer, number>>
}

export const ROWS = {
  ping: { work: () => '`brine one-minion test.ping`, whole command', unit: 'ms', targets: { Salt: 12 } },
  local: { work: () => '`brine-call --local state.apply`, nothing to change', unit: 'ms', targets: { Salt: 12 } },
  'local-first': { work: () => '`brine-call --local state.apply`, first run', unit: 'ms', targets: { Salt: 5 } },
  formula: { work: () => '`state.show_lowstate` of php-formula', unit: 'ms', targets: { Salt: 5 } },
  formulas: { work: () => 'Ten formulas on a real system, nothing to change', unit: 'ms', targets: { Salt: 15 } },
  'formulas-edit': { work: () => 'The same, after an edit to one template', unit: 'ms', targets: { Salt: 10 } },
  highstate: {
    work: ({ minions }) => `Highstate on ${minions} minions, nothing to change`,
    unit: 'ms',
    targets: { Salt: 20, [SALT_CACHED]: 18 },
  },
  'highstate-cpu': {
    work: () => "Master CPU for each minion's highstate",
    unit: 'ms',
    targets: { Salt: 50, [SALT_CACHED]: 50 },
  },
  stock: {
    work: ({ minions }) => `Highstate on the same ${minions} stock Salt minions, under each master`,
    unit: 'ms',
    targets: { Salt: 1 },
  },
  'stock-cpu': { work: () => "Master CPU for each stock Salt minion's highstate", unit: 'ms', targets: { Salt: 20 } },
  pillar: {
    work: () => "Master CPU for one minion's pillar, warm",
    unit: 'ms',
    targets: { Salt: 100, [SALT_CACHED]: 15 },
  },
  'pillar-unshared': { work: () => 'Master CPU for a pillar that cannot be shared', unit: 'ms', targets: { Salt: 1 } },
  'minion-memory': { work: ({ minions }) => `Idle minion, mean of ${minions} (PSS)`, unit: 'MB', targets: { Salt: 5 } },
  'master-memory': {
    work: ({ minions }) => `Idle master with ${minions} minions (PSS)`,
    unit: 'MB',
    targets: { Salt: 6 },
  },
  crowd: {
    work: ({ simulated }) => `Ping of ${simulated.toLocaleString('en')} simulated minions`,
    unit: 'ms',
    targets: { [BARE]: 0.667 },
  },
} satisfies Record<string, Row>

export type RowName = keyof typeof ROWS

export const ROW_NAMES = Object.keys(ROWS) as RowName[]
