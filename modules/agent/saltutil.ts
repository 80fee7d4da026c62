export * from './clear-cache.ts'
export * from './job-control.ts'
export * from './local-master.ts'
export * from './sync.ts'
