export * from './create.ts'
export * from './inspect.ts'
export * from './pem.ts'
export * from './signing.ts'
