import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { declaredStates, suiteOf } from '../../support/contract-suites.ts'

test('every state has a suite that holds it to the contract', async () => {
  const usesContract = (file) =>
    file !== undefined &&
    readFileSync(new URL(`../../../${file}`, import.meta.url), 'utf8').includes('support/contract.ts')
  expect((await declaredStates()).filter((state) => !usesContract(suiteOf(state)))).toEqual([])
})
