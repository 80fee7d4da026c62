import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

test("file.cached, file.not_cached and keep_source govern the minion's copy of a file of the tree", async () => {
  const file_roots = { base: [scratch({ 'big.iso': 'contents' })] }
  const { master } = await startFleet({ master: { file_roots }, minions: { web1: {} } })
  async function changesOf(...args) {
    const [state] = Object.values(json(await master.brine('web1', 'state.single', ...args, '--out=json')).web1)
    expect(state.result, state.comment).not.toBe(false)
    return state.changes
  }
  const url = 'salt://big.iso'
  const fetched = { hash: { old: null, new: expect.stringMatching(/^[\da-f]{64}$/) } }

  expect(await changesOf('file.cached', url, 'test=True')).toEqual(fetched)
  expect(await changesOf('file.cached', url)).toEqual(fetched)
  expect(await changesOf('file.cached', url)).toEqual({})
  expect(await changesOf('file.not_cached', url)).toEqual({ deleted: true })
  expect(await changesOf('file.managed', `${scratch()}/f`, `source=${url}`, 'keep_source=False')).toHaveProperty('diff')
  expect(await changesOf('file.not_cached', url)).toEqual({})
})
