export * from './keys.ts'
export * from './signed.ts'
