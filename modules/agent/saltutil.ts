export * from './clear-cache.ts'
export * from './job-control.ts'
export * from './sync.ts'
