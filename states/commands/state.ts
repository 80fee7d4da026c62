export * from './apply.ts'
export * from './control.ts'
export * from './inline.ts'
export * from './show.ts'
