export * from './functions/pkg-changes.ts'
export * from './functions/pkg-queries.ts'
export * from './functions/pkg-repositories.ts'
