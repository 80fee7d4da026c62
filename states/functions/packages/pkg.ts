export * from './pkg/held.ts'
export * from './pkg/installed.ts'
export * from './pkg/removed.ts'
export * from './pkg/upgraded.ts'
