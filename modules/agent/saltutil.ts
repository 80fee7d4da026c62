export * from './job-control.ts'
export * from './sync.ts'
