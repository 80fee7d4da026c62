import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { argumentList } from '../../../../master/core/shown-arguments.ts'
import { parseArguments } from '../../../../shared/cli/arguments.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { repr } from '../../../../shared/data/values/repr.ts'
import { encodeArguments } from '../../../../shared/protocol/job.ts'
import { MASK } from '../../../../shared/secrets/mask.ts'
import { Secrets } from '../../../../shared/secrets/secrets.ts'
import { formatKey, KeyPair } from '../../../../shared/system/crypto/keys.ts'

test.each([
  ['runner.sdb.set', 'sdb://store/db', 'marker-1234'],
  ['runner.sdb.set', 'uri=sdb://store/db', 'value=marker-1234'],
  ['runner.salt.execute', 'web1', 'shadow.set_password', '[root, marker-1234]'],
  ['runner.salt.execute', 'web1', 'fun=sdb.set', 'arg=sdb://store/db marker-1234'],
])('the history masks the secret of %s %s %s', (fun, ...words) => {
  const shown = repr(argumentList({ fun, args: encodeArguments(parseArguments(words)) }, ['*password*']))
  expect(shown).toContain(MASK)
  expect(shown).not.toContain('marker')
})

test("a key that a wheel function generates is masked by its form, as a job's result is", () => {
  const { secretKey, publicKey } = new KeyPair()
  const [priv, pub] = [formatKey('secret', secretKey), formatKey('public', publicKey)]
  expect(new Secrets([]).mask([priv, pub])).toEqual([`brine-secret-key-v1 ${MASK}\n`, pub])
})

test("the history leaves out an orchestration's pillar, by keyword or by position", () => {
  for (const words of [['pillar={any: marker}'], ['base', 'False', '[]', '{any: marker}']]) {
    const args = encodeArguments(parseArguments(['deploy', ...words]))
    expect(repr(argumentList({ fun: 'runner.state.orch', args }, []))).toMatch(/^\['deploy'(?!.*marker)/)
  }
})

test('the history leaves out the pieces that brine-cp sends, in which no secret could be found', () => {
  const chunk = gzipSync(formatKey('secret', new KeyPair().secretKey)).toString('base64')
  const args = encodeArguments({ positional: [], named: Dict.of({ dest: '/etc/app.key', chunk }) })
  expect(repr(argumentList({ fun: 'cp.recv_chunked', args }, []))).toBe(
    "[{'__kwarg__': True, 'dest': '/etc/app.key', 'chunk': '<a piece of the file>'}]",
  )
})
