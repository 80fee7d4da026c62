import { expect, test } from 'vitest'
import { expectAct, expectRefusal } from '../../../../support/contract.ts'
import { localMinion } from '../../../../support/local.ts'
import { echoServer } from '../../../modules/core/web-server.ts'
import { stateOn } from './subject.ts'

test.each([
  [{ status: 404 }, true, 'Status 404 was found.'],
  [{ status: [200, 404], status_type: 'list' }, true, 'Status 404 was found.'],
  [{ status: '2..', status_type: 'pcre' }, false, 'Status pattern "2.." was not found.'],
  [{ status: 404, match: 'POST' }, false, 'Match text "POST" was not found. Status 404 was found.'],
  [{ match: 'G.T', match_type: 'pcre' }, true, 'Match pattern "G.T" was found.'],
])('http.query with %j', async (args, result, comment) => {
  const subject = stateOn(localMinion(), 'http.query', { name: (await echoServer(404)).url, ...args })
  expect(await subject.apply({ test: false })).toMatchObject({ result, comment })
})

test.each([
  ['http.query', [200]],
  ['http.wait_for_successful_query', [503, 503, 200]],
])('%s ends at the first success, and a dry run sends nothing', async (state, statuses) => {
  const { url, requests } = await echoServer(...statuses)
  await expectAct(stateOn(localMinion(), state, { name: url, status: 200, request_interval: 0 }, () => requests.length))
  expect(requests).toHaveLength(statuses.length)
})

test('waiting gives up, and needs something to wait for', async () => {
  const { url } = await echoServer(503)
  const state = (args) => stateOn(localMinion(), 'http.wait_for_successful_query', { name: url, ...args })
  expect((await state({ status: 200, wait_for: 0.1 }).apply({ test: false })).result).toBe(false)
  await expectRefusal(state({}))
})
