import fc from 'fast-check'
import { expect, test } from 'vitest'
import { unifiedDiff } from '../../../modules/files/text/diff.ts'
import { readOptions } from '../../../shared/config/read-options.ts'
import { SECRET_OPTIONS } from '../../../shared/config/secret-options.ts'
import { dumpJson } from '../../../shared/json/dump.ts'
import { Finder } from '../../../shared/secrets/finder.ts'
import { MASK } from '../../../shared/secrets/mask.ts'
import { Secrets } from '../../../shared/secrets/secrets.ts'
import { fromPlain, toPlain } from '../../../shared/values/convert.ts'
import { Dict } from '../../../shared/values/dict.ts'
import { repr } from '../../../shared/values/repr.ts'
import { Tuple } from '../../../shared/values/value.ts'
import { dumpYaml } from '../../../shared/yaml/dump.ts'

const knowing = (...secrets) => new Secrets(readOptions(SECRET_OPTIONS, new Dict()).secret_keys).add(secrets)
const base64 = (text) => Buffer.from(text).toString('base64')

test('what is under a matching key is secret, at any depth and in any case, if it is long enough', () => {
  const secrets = knowing().addUnderKeys(
    fromPlain({
      db: { Root_PASSWORD: 'aaaaaaaa', host: 'db.example.org' },
      api_tokens: [{ ci: 'bbbbbbbb' }],
      'private key': 'cccccccc',
      PasswordAuthentication: 'no',
      secret: '1234567',
      emoji_token: '🔑🔑🔑🔑',
      token_ttl: 86400000,
    }),
  )
  expect(secrets.maskText('aaaaaaaa bbbbbbbb cccccccc')).toBe(`${MASK} ${MASK} ${MASK}`)
  const innocent = `db.example.org no 1234567 ${base64('1234567')} 🔑🔑🔑🔑 86400000`
  expect(secrets.maskText(innocent)).toBe(innocent)
})

test.each(['quoted\'one"two\\', "quoted'only", 'naïve-€-🔑-quoted', 'quoted\ttab\x1b', 'quoted\nab\ncd'])(
  '%j is masked as JSON, Python and YAML print it',
  (secret) => {
    const secrets = knowing(secret)
    for (const text of [secret, `"${secret}'`]) {
      const printed = [
        text,
        dumpJson([text]),
        dumpJson([text], { ensureAscii: true }),
        repr([text]),
        repr(Buffer.from(secret)),
        ...(secret.includes('\n') ? [] : [true, false].map((allowUnicode) => dumpYaml([text], { allowUnicode }))),
      ]
      for (const form of printed) expect(secrets.maskText(form)).not.toContain('quoted')
    }
  },
)

test('a secret is masked in an address and in a shell word', () => {
  expect(knowing("p@ss/w'rd 1").maskText(`//u:p%40ss%2Fw%27rd%201@h 'p@ss/w'"'"'rd 1'`)).toBe(`//u:${MASK}@h '${MASK}'`)
})

test('base64 is masked alone, wrapped, and wherever the secret starts in what was encoded', () => {
  const long = 'the quick brown fox '.repeat(8).trim()
  const secrets = knowing('hunter2!?>', long)
  expect(secrets.maskText(base64('hunter2!?>'))).toBe(MASK)
  expect(secrets.maskText(base64(long).replace(/.{76}/g, '$&\n'))).toMatch(/^[*\n]+.{0,3}$/)
  for (const user of ['a:', 'ab:', 'abc:']) {
    for (const encoding of ['base64', 'base64url'] as const) {
      const [before, after] = secrets.maskText(Buffer.from(`${user}hunter2!?>\n`).toString(encoding)).split(MASK)
      expect(before.length).toBe(Math.ceil((user.length * 4) / 3))
      expect(after.length).toBeLessThanOrEqual(4)
    }
  }
})

test('each line of a secret is masked by itself, however it is indented or ended', () => {
  const secrets = knowing('first line\r\n  second line\nend\n')
  expect(secrets.maskText('+\tsecond line\n+first line\n+end\n')).toBe(`+\t${MASK}\n+${MASK}\n+end\n`)
})

test('bytes are masked, and so is a binary secret', () => {
  const binary = Uint8Array.of(255, 254, 1, 2, 3, 4, 5, 6)
  const secrets = knowing('sécret-text', binary)
  expect(secrets.mask(Buffer.from('<sécret-text>'))).toEqual(Buffer.from(`<${MASK}>`))
  expect(secrets.mask([binary, repr(binary), base64(binary)])).toEqual([Buffer.from(MASK), `b'${MASK}'`, MASK])
})

test('keys are masked and stay apart, and the original is untouched', () => {
  const keys = ['aaaaaaaa', 'bbbbbbbb', MASK, `${MASK}#3`].map((name) => `cmd_|-x_|-${name}_|-run`)
  const result = new Dict(keys.map((key, index) => [key, new Tuple([index, 'aaaaaaaa'])]))
  const before = repr(result)
  expect(Object.entries(toPlain(knowing('aaaaaaaa', 'bbbbbbbb').mask(result)))).toEqual(
    ['#2', '#4', '', '#3'].map((number, index) => [`cmd_|-x_|-${MASK}${number}_|-run`, [index, MASK]]),
  )
  expect(repr(result)).toBe(before)
})

test('with no secrets, a result is not even copied', () => {
  const result = Dict.of({ a: ['text of some length'] })
  expect(knowing().mask(result)).toBe(result)
})

test.each([
  ['in place', 'port=80\npw=old-value\n', 'port=81\npw=NEW-SECRET\n', `-port=80\n-pw=${MASK}\n+port=81\n+pw=${MASK}\n`],
  [
    'beside a long line',
    'host=a.example\npw=old-value\n',
    'pw=NEW-SECRET\n',
    `-host=a.example\n-pw=${MASK}\n+pw=${MASK}\n`,
  ],
  ['in a line that changed too', 'bob:old-value\n', 'eve:NEW-SECRET\n', `-${MASK}\n+eve:${MASK}\n`],
  ['over whole lines', 'old-line-1\nold-line-2\n', 'NEW-SECRET\n', `-${MASK}\n-${MASK}\n+${MASK}\n`],
  ['with no final newline', 'pw=old+value', 'pw=NEW-SECRET', `-pw=${MASK}+pw=${MASK}`],
  ['with CRLF', 'pw=old-value\r\n', 'pw=NEW-SECRET\r\n', `-pw=${MASK}\n+pw=${MASK}\r\n`],
  ['elsewhere', 'a=old-value\nNEW-SECRET\n', 'a=new-value\nNEW-SECRET\n', `-a=old-value\n+a=new-value\n ${MASK}\n`],
])('a diff hides what a secret replaces: %s', (_name, before, after, expected) => {
  expect(knowing('NEW-SECRET').maskText(unifiedDiff(before, after)).split('@@\n')[1]).toBe(expected)
})

test('so does a change that is given as data', () => {
  const changes = {
    pw: { old: 'old-value', new: 'NEW-SECRET' },
    ini: { before: { pw: 'old-value', host: 'a.example' }, after: { pw: 'NEW-SECRET', host: 'b.example' } },
  }
  expect(toPlain(knowing('NEW-SECRET').mask(fromPlain(changes)))).toEqual({
    pw: { old: MASK, new: MASK },
    ini: { before: { pw: MASK, host: 'a.example' }, after: { pw: MASK, host: 'b.example' } },
  })
})

const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b'), minLength, maxLength, size: 'max' })
const needles = fc.array(word(8, 11), { minLength: 1, maxLength: 40, size: 'max' })

test('the finder covers just what a search for each string covers', () => {
  fc.assert(
    fc.property(needles, word(0, 100), (all, text) => {
      const finder = new Finder()
      for (const needle of all) finder.add(needle)
      const expected = [...text].map(() => false)
      for (const needle of all)
        for (let at = 0; at < text.length; at++)
          if (text.startsWith(needle, at)) expected.fill(true, at, at + needle.length)
      const spans = finder.spans(text)
      expect(expected.map((_, at) => spans.some(([start, end]) => start <= at && at < end))).toEqual(expected)
    }),
  )
})

test('a stream is masked the same however it is cut', () => {
  fc.assert(
    fc.property(needles, fc.array(word(0, 12), { maxLength: 20, size: 'max' }), (all, chunks) => {
      const secrets = knowing(...all)
      let [output, rest] = ['', '']
      for (const chunk of chunks) {
        const { shown, held } = secrets.maskSoFar(rest + chunk)
        output += shown
        rest = held
      }
      expect(output + secrets.maskText(rest)).toBe(secrets.maskText(chunks.join('')))
    }),
  )
})

test('a stream is held up only by what may begin a secret', () => {
  expect(knowing('hunter2hunter').maskSoFar('working...')).toEqual({ shown: 'working...', held: '' })
  expect(knowing('hunter2hunter').maskSoFar('it is hunt')).toEqual({ shown: 'it is ', held: 'hunt' })
})
