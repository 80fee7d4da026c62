import type { Ledger } from './jobs.ts'

/** A state tree with the runner `ledger.write NAME`. */
export const ledgerRunner = ({ folder }: Ledger) => ({
  '_runners/ledger.js': `
import { appendFileSync } from 'node:fs'
import { defineFunction, required, text } from 'brine-cm'
export const write = defineFunction({
  name: 'ledger.write',
  params: { entry: required(text, '') },
  run: ({ entry }) => appendFileSync('${folder}/ledger', entry + '\\n'),
})`,
})
