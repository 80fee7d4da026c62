import { scryptSync } from 'node:crypto'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { FAILURE_WINDOW_MS, Logins } from '../../../../master/api/sign-in/logins.ts'
import { OwnUsers } from '../../../../master/api/sign-in/own-users.ts'

const CHEAP = { N: 16, r: 8, p: 1 }
const password = { scrypt: CHEAP, salt: '', hash: scryptSync('right', '', 32, CHEAP).toString('base64') }
const ADA = { name: 'ada' }

let logins: Logins
beforeEach(() => {
  vi.useFakeTimers({ toFake: ['performance'] })
  const users = new OwnUsers({ user: async (name) => ({ name, password }) })
  logins = new Logins((name, given) => users.authenticate(name, given), 2)
})
afterEach(() => void vi.useRealTimers())

const from = (address: string) => ({ address, forwarded: false })
const guessThrice = (name: string, address: string) =>
  Promise.all([1, 2, 3].map(() => logins.check(name, 'guess', from(address))))

test('guesses at a name from many addresses are slowed to one from each, and its owner still gets in', async () => {
  for (const address of 'abcde') expect(await guessThrice('ada', address)).toEqual(['wrong', 'wrong', 'limited'])
  expect(await guessThrice('ada', 'f')).toEqual(['wrong', 'limited', 'limited'])
  expect(await logins.check('ada', 'right', from('f'))).toBe('limited')
  expect(await logins.check('ada', 'right', from('home'))).toMatchObject(ADA)
  expect(await guessThrice('bob', 'f')).toEqual(['wrong', 'wrong', 'limited'])

  vi.advanceTimersByTime(FAILURE_WINDOW_MS)
  expect(await guessThrice('ada', 'f')).toEqual(['wrong', 'wrong', 'limited'])
})

test('an address that guesses at many names is barred for a minute, and no other is', async () => {
  for (const name of 'abcde') await guessThrice(name, 'stranger')
  expect(await logins.check('ada', 'right', from('stranger'))).toBe('limited')
  expect(await logins.check('ada', 'right', from('home'))).toMatchObject(ADA)

  vi.advanceTimersByTime(FAILURE_WINDOW_MS)
  expect(await logins.check('ada', 'right', from('stranger'))).toMatchObject(ADA)
})

test('logins that wait behind a fault share it, and the next one asks again', async () => {
  const authenticate = vi.fn().mockRejectedValueOnce(new Error('timed out')).mockResolvedValue(ADA)
  logins = new Logins(authenticate, 1)
  const waiting = await Promise.allSettled(['ada', 'bob', 'eve'].map((name) => logins.check(name, 'x', from('home'))))
  expect(waiting.map(({ reason }) => reason?.message)).toEqual(['timed out', 'timed out', 'timed out'])
  expect(authenticate).toHaveBeenCalledTimes(1)
  expect(await logins.check('ada', 'right', from('home'))).toBe(ADA)
})
