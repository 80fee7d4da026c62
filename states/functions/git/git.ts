export { cloned, detached, present } from './clones.ts'
export { configSet, configUnset } from './config.ts'
export { latest } from './latest.ts'
