import { generateKeyPairSync } from 'node:crypto'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Catalog } from '../../../../modules/api/catalog.ts'
import { builtInFunctions } from '../../../../modules/catalog.ts'
import { unifiedDiff } from '../../../../modules/files/text/diff.ts'
import { readOptions } from '../../../../shared/config/read-options.ts'
import { SECRET_OPTIONS } from '../../../../shared/config/secret-options.ts'
import { dumpJson } from '../../../../shared/data/json/dump.ts'
import { prettyPrint } from '../../../../shared/data/python/format/pretty.ts'
import { escapeHtml } from '../../../../shared/data/python/markup.ts'
import { fromPlain, toPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { repr } from '../../../../shared/data/values/repr.ts'
import { Tuple } from '../../../../shared/data/values/value.ts'
import { dumpYaml } from '../../../../shared/data/yaml/dump.ts'
import { POSITIONAL_NAMES } from '../../../../shared/secrets/arguments.ts'
import { Finder } from '../../../../shared/secrets/finder.ts'
import { MASK } from '../../../../shared/secrets/mask.ts'
import { Secrets } from '../../../../shared/secrets/secrets.ts'

const knowing = (...secrets) => new Secrets(readOptions(SECRET_OPTIONS, new Dict()).secret_keys).add(secrets)
const base64 = (text) => Buffer.from(text).toString('base64')

test('what is under a matching key is secret, at any depth and in any case', () => {
  const secrets = knowing().addUnderKeys(
    fromPlain({
      db: { Root_PASSWORD: 'aaaaaaaa', host: 'db.example.org' },
      api_tokens: [{ ci: 'bbbbbbbb' }],
      'private key': 'cccccccc',
      PasswordAuthentication: 'no',
      secret: 'admin',
      pin_password: 20240817,
      old_password: 'hunter2',
      emoji_token: '🔑🔑🔑🔑',
      token_ttl: 86400000,
    }),
  )
  expect(secrets.maskText('aaaaaaaa bbbbbbbb cccccccc')).toBe(`${MASK} ${MASK} ${MASK}`)
  expect(secrets.mask(['<hunter2>', 20240817, '20240817'])).toEqual([`<${MASK}>`, MASK, MASK])
  const innocent = 'db.example.org no admin hunter22 120240817 🔑🔑🔑🔑 86400000'
  expect(secrets.maskText(innocent)).toBe(innocent)
})

const isSecretUnder = (key, value, secrets = knowing()) =>
  secrets.addUnderKeys(fromPlain({ [key]: value })).maskText(`<${value}>`) === `<${MASK}>`

test.each(
  `api_key apiKey API-KEY apikey db_pass dbpass DB_PASS pass rootpw bind_pw MYSQL_PWD pwd dbpwd requirepass aws_secret_access_key
  secret_key_base password_hash token_github client_secret credentials wifi_psk license_key proxy_pass secret_id`.split(
    /\s+/,
  ),
)('%s names a secret', (key) => expect(isSecretUnder(key, 'value-of-it')).toBe(true))

test.each(
  `password_file passwordFile password_encryption password_min_length token_url token_type secret_name private_key_path
  PasswordAuthentication update_password api_key_header passenger_root bypass compass fastcgi_pass tokenizer key ssh_key
  public_key secrets_dir`.split(/\s+/),
)('%s does not', (key) => expect(isSecretUnder(key, 'value-of-it')).toBe(false))

test('a path or a switch is no secret under any key, and a pattern that asks for a setting gets it', () => {
  for (const value of ['/etc/ssl/private/web', '/keys/web.pem', 'salt://tls/web.key', '~/.ssh/id_rsa', 'disabled'])
    expect(isSecretUnder('private_key', value)).toBe(false)
  for (const name of ['PWD', 'OLDPWD']) expect(isSecretUnder(name, '/builds/site')).toBe(false)
  expect(isSecretUnder('proxy_pass', 'http://backend:8080')).toBe(false)
  expect(isSecretUnder('secret', '/K7MDENG/bPxRfiCYEXAMPLE')).toBe(true)
  for (const pattern of ['token_url', '*_url'])
    expect(isSecretUnder('token_url', 'value-of-it', new Secrets([pattern]))).toBe(true)
  const nested = { password_policy: { algorithm: 'scram-sha-256' }, tokens_by_user: { ada: 'token-of-ada' } }
  expect(knowing().addUnderKeys(fromPlain(nested)).maskText('scram-sha-256 token-of-ada')).toBe(`scram-sha-256 ${MASK}`)
})

test('a plain word is masked only as a word, and anything else wherever it is', () => {
  const secrets = knowing('postgres', 'x7Gh2kLq')
  const longer = '/var/lib/postgresql/15 mypostgres postgres_exporter postgres15'
  expect(secrets.maskText(longer)).toBe(longer)
  for (const text of ['a:X@b', '-pX', 'a\\nX', 'a%20X', '\x1b[1mX', 'cmd_|-a_|-X_|-run'])
    expect(secrets.maskText(text.replace('X', 'postgres'))).toBe(text.replace('X', MASK))
  expect(secrets.maskText('ax7Gh2kLqb')).toBe(`a${MASK}b`)
})

const PEM = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({ type: 'pkcs1', format: 'pem' })
const KEY_LINES = PEM.trim().split('\n').slice(1, -1)
const CERTIFICATE = `-----BEGIN CERTIFICATE-----\n${'Q'.repeat(64)}\n-----END CERTIFICATE-----\n`

test.each([
  ['whole', PEM],
  ['with CRLF', PEM.replaceAll('\n', '\r\n')],
  ['in JSON', JSON.stringify({ key: PEM })],
  ['in YAML', dumpYaml(Dict.of({ key: PEM }))],
  ['on one line', PEM.replaceAll('\n', ' ')],
  ['without its end', PEM.split('\n').slice(0, 4).join('\n')],
  ['in a diff that shows only its end', unifiedDiff(PEM, `${PEM}more\n`)],
  ['of OpenSSH', PEM.replaceAll('RSA', 'OPENSSH')],
  ['of SSH2', PEM.replace(/-----(\w+) RSA PRIVATE KEY-----/g, '---- $1 SSH2 ENCRYPTED PRIVATE KEY ----')],
  ['of OpenVPN', PEM.replaceAll('RSA PRIVATE KEY', 'OpenVPN Static key V1')],
  ['of PuTTY', `Private-Lines: ${KEY_LINES.length}\n${KEY_LINES.join('\n')}\nPrivate-MAC: 0`],
  ['of PGP', PEM.replaceAll('RSA PRIVATE KEY', 'PGP PRIVATE KEY BLOCK')],
])('a private key that was never met is masked: %s', (_how, text) => {
  const masked = knowing().maskText(`${CERTIFICATE}${text}\nthe rest\n${CERTIFICATE}`)
  expect(KEY_LINES.filter((line) => masked.includes(line.slice(1)))).toEqual([])
  expect(masked.startsWith(CERTIFICATE) && masked.endsWith(`\nthe rest\n${CERTIFICATE}`)).toBe(true)
})

test('so is one in base64, and a certificate is not', () => {
  expect(knowing().maskText(`key: ${base64(PEM)}\ncrt: ${base64(CERTIFICATE)}`)).toBe(
    `key: ${MASK}\ncrt: ${base64(CERTIFICATE)}`,
  )
})

test('a private key in pillar is known by a single line, and encoded', () => {
  const secrets = knowing().addUnderKeys(fromPlain({ tls: { bundle: CERTIFICATE + PEM } }))
  expect(secrets.maskText(KEY_LINES[4])).toBe(MASK)
  expect(secrets.maskText(base64(PEM))).not.toContain(base64(PEM).slice(200, 240))
  expect(secrets.maskText(CERTIFICATE)).toBe(CERTIFICATE)
})

test.each([
  'git_|-a_|-https://ada:X@example.org/a.git_|-latest',
  'redis://:X@cache:6379/0',
  'https://example.org/?access_token=X&page=2',
  'cmd_|-a_|-app --password=X_|-run',
  'app --api-key X --verbose',
  'PGPASSWORD=X psql',
  'mysql -u root -pX shop',
  'curl -s -u ada:X https://example.org',
  "curl -H 'Authorization: Bearer X'",
  "CREATE USER a IDENTIFIED BY 'X';",
  '-db.password = X\n',
  '  smtp_pass: X\n',
  '{"apiKey": "X", "user": "ada"}',
  '<password>X</password>',
])('a secret is known by its place in %j', (text) => {
  expect(knowing().maskText(text.replace('X', 'never-met'))).toBe(text.replace('X', MASK))
})

test.each([
  'cat: /etc/passwd: unreadable',
  'passwd: password updated successfully',
  'password_encryption = scram-sha-256',
  'PasswordAuthentication=no',
  'app --password-file /run/pw --password=$DB_PASSWORD',
  'password: {{ pillar.password }}',
  'ssh://git@example.org:22/a https://example.org:8443/a@b',
  'secrets:database',
  '$5$ab$QC5GKcE5kgMGJf0sNCzrqT/sGcwXhEWAp4Sxjx2lFJA',
  "grep -e '-----BEGIN RSA PRIVATE KEY-----' /etc/ssl/a",
])('there is none in %j', (text) => expect(knowing().maskText(text)).toBe(text))

test("a password's hash is masked in a line of the shadow file", () => {
  expect(knowing().maskText('ada:$5$ab$QC5GKcE5kgMGJf0sNCzrqT/sGcwXhEWAp4Sxjx2lFJA:19000')).toBe(`ada:${MASK}:19000`)
})

test('a long phrase is masked however it is folded, and so is one line of it', () => {
  const phrase = Array.from({ length: 40 }, (_, index) => `w${index}rd${index % 9 ? '' : "'"}`).join(' ')
  for (const secret of [phrase, `${phrase} é`]) {
    const data = Dict.of({ ['k'.repeat(75)]: secret })
    for (const text of [dumpYaml(data), dumpYaml(data, { flowStyle: false }), prettyPrint(data)])
      for (const shown of [text, unifiedDiff('', text), JSON.stringify(text)])
        expect(knowing(secret).maskText(shown)).not.toMatch(/\drd/)
  }
  expect(knowing(phrase).maskText(' w20rd w21rd w22rd w23rd\n')).toBe(` ${MASK}\n`)
})

test('the table of positional secrets agrees with the functions', async () => {
  const functions = new Catalog(builtInFunctions)
  for (const [fun, names] of POSITIONAL_NAMES)
    expect([fun, ...Object.keys((await functions.require(fun)).params).slice(0, names.length)]).toEqual([fun, ...names])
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
        dumpJson([dumpJson([text])]),
        escapeHtml(text).text,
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
  ['in place', 'port=80\nid=old-value\n', 'port=81\nid=NEW-SECRET\n', `-port=80\n-id=${MASK}\n+port=81\n+id=${MASK}\n`],
  [
    'beside a long line',
    'host=a.example\nid=old-value\n',
    'id=NEW-SECRET\n',
    `-host=a.example\n-id=${MASK}\n+id=${MASK}\n`,
  ],
  ['in a line that changed too', 'bob:old-value\n', 'eve:NEW-SECRET\n', `-${MASK}\n+eve:${MASK}\n`],
  ['over whole lines', 'old-line-1\nold-line-2\n', 'NEW-SECRET\n', `-${MASK}\n-${MASK}\n+${MASK}\n`],
  ['with no final newline', 'id=old+value', 'id=NEW-SECRET', `-id=${MASK}+id=${MASK}`],
  ['with CRLF', 'id=old-value\r\n', 'id=NEW-SECRET\r\n', `-id=${MASK}\n+id=${MASK}\r\n`],
  ['elsewhere', 'a=old-value\nNEW-SECRET\n', 'a=new-value\nNEW-SECRET\n', `-a=old-value\n+a=new-value\n ${MASK}\n`],
])('a diff hides what a secret replaces: %s', (_name, before, after, expected) => {
  expect(knowing('NEW-SECRET').maskText(unifiedDiff(before, after)).split('@@\n')[1]).toBe(expected)
})

test('so does a change that is given as data', () => {
  const changes = {
    id: { old: 'old-value', new: 'NEW-SECRET' },
    ini: { before: { id: 'old-value', host: 'a.example' }, after: { id: 'NEW-SECRET', host: 'b.example' } },
  }
  expect(toPlain(knowing('NEW-SECRET').mask(fromPlain(changes)))).toEqual({
    id: { old: MASK, new: MASK },
    ini: { before: { id: MASK, host: 'a.example' }, after: { id: MASK, host: 'b.example' } },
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

const PIECES = fc.constantFrom(' ', '\n', '.', 'pass', 'word=', 'x:', '//u:', '@h')

test('a stream is masked the same however it is cut', () => {
  fc.assert(
    fc.property(needles, fc.array(fc.oneof(word(0, 12), PIECES), { maxLength: 20, size: 'max' }), (all, chunks) => {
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

test('a private key is masked in a stream, wherever it is cut', () => {
  const secrets = knowing()
  for (let cut = 0; cut < PEM.length; cut += 7) {
    const { shown, held } = secrets.maskSoFar(PEM.slice(0, cut))
    expect(shown + secrets.maskSoFar(held + PEM.slice(cut)).shown).toBe(secrets.maskText(PEM))
  }
})

test('a stream is held up only by what may begin a secret', () => {
  expect(knowing('hunter2hunter').maskSoFar('working...')).toEqual({ shown: 'working...', held: '' })
  expect(knowing('hunter2hunter').maskSoFar('it is hunt')).toEqual({ shown: 'it is ', held: 'hunt' })
})

test('a text that was clean is masked once it is known to hold a secret, wherever in it that stands', () => {
  const texts = Array.from({ length: 12 }, (_, offset) => `${' '.repeat(offset)}x7k2m9q4`)
  const secrets = knowing('another-secret')
  expect(secrets.mask(texts)).toEqual(texts)
  secrets.add(['x7k2m9q4'])
  expect(secrets.mask(texts)).toEqual(texts.map((text) => text.replace('x7k2m9q4', MASK)))
})
