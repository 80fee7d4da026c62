export * from './functions/objects.ts'
export * from './functions/roles.ts'
export * from './functions/server.ts'
