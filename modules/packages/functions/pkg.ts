export * from './pkg-changes.ts'
export * from './pkg-queries.ts'
export * from './pkg-repositories.ts'
