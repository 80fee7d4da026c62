export * from './objects.ts'
export * from './roles.ts'
export * from './server.ts'
