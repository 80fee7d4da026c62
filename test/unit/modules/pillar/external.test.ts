import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { createServer } from 'node:http'
import { describe, expect, onTestFinished, test } from 'vitest'
import { checkPillarOptions } from '../../../../modules/pillar/compile/check-options.ts'
import { toPlain } from '../../../../shared/data/values/convert.ts'
import { pillarRig, top } from '../../../support/pillar.ts'

const compile = async (source, ...asking) =>
  toPlain(await pillarRig({ config: { ext_pillar: [source] } }).fresh(...asking))

async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  return `http://127.0.0.1:${server.address().port}`
}

describe('commands', () => {
  test('cmd_yaml has a shell and cmd_json has none', async () => {
    expect(await compile({ cmd_yaml: 'echo "id: %s" | tr a-z A-Z' }, 'web1.example')).toEqual({ ID: 'WEB1.EXAMPLE' })
    expect(await compile({ cmd_json: `echo '{"a": "'$HOME'"}'` })).toEqual({ a: '$HOME' })
  })

  test.each(['a; touch ROOT', '$(touch x)', "a'b", 'a b', '-rf', '*'])(
    'the id %s never reaches a command',
    async (id) => {
      const rig = pillarRig({ config: { ext_pillar: [{ cmd_yaml: 'touch ROOT/ran; : %s' }] } })
      await expect(rig.fresh(id)).rejects.toThrow("this minion's id cannot go in a command")
      expect(readdirSync(rig.root, { recursive: true })).toEqual(['pillar', 'states'])
    },
  )

  test.each([
    [{ cmd_yaml: 'echo "a: marker"; echo marker >&2; exit 3' }, 'the command exited with status 3'],
    [{ cmd_yaml: `echo 'a: "marker'` }, 'output:'],
    [{ cmd_json: 'echo marker' }, 'output:1:'],
    [{ cmd_json: 'echo "marker' }, 'the command has a quote that is not closed'],
    [{ cmd_yaml: 'echo marker' }, 'its result must be a dict (got str)'],
  ])('%j fails the pillar without showing output', async (source, reason) => {
    const { message } = await compile(source).then(expect.unreachable, (error) => error)
    expect(message).toContain(`ext_pillar 1 (${Object.keys(source)[0]}): ${reason}`)
    expect(message).not.toContain('marker')
  })

  test('one that never ends is stopped', async () => {
    const rig = pillarRig({ config: { ext_pillar: [{ cmd_yaml: 'sleep 100' }], pillar_render_timeout: 0.1 } })
    await expect(rig.fresh()).rejects.toThrow('ext_pillar 1 (cmd_yaml): took longer than 0.1 s')
  })
})

describe('http_json', () => {
  const echo = ({ url, headers }, response) => response.end(JSON.stringify({ url, ...headers }))

  test('encodes the id and grains, and sends headers and credentials', async () => {
    const url = `${await serve(echo)}/%s/<site:name>`
    const args = { url, with_grains: true, namespace: 'api', header_dict: { 'X-A': 1 }, username: 'u', password: 'p' }
    expect(await compile({ http_json: args }, 'a b?<site>', { site: { name: '../x#' } })).toMatchObject({
      api: { url: '/a%20b%3F%3Csite%3E/..%2Fx%23', 'x-a': '1', authorization: 'Basic dTpw' },
    })
  })

  test('fails on a missing grain, or one that would change the path', async () => {
    const source = { http_json: { url: `${await serve(echo)}/a/<site>`, with_grains: true } }
    await expect(compile(source)).rejects.toThrow("needs the grain 'site'")
    await expect(compile(source, 'web1', { site: '..' })).rejects.toThrow("the grain 'site' cannot go in an address")
  })

  test('fails on a bad status, without showing the query', async () => {
    const origin = await serve((_, response) => response.writeHead(503).end('{"a": 1}'))
    await expect(compile({ http_json: { url: `${origin}/a?token=t` } })).rejects.toThrow(
      `ext_pillar 1 (http_json): ${origin}/a: HTTP status 503`,
    )
  })
})

test('a module in _pillar gets the id, the pillar so far and its configuration', async () => {
  const rig = pillarRig({
    files: { 'top.sls': top('a'), 'a.sls': 'a: 1' },
    states: {
      '_pillar/site.ts': `export function extPillar(id: string, pillar, config) {
        const seen = [id, pillar.get('a'), config]
        pillar.set('a', 'spoiled')
        return { seen }
      }`,
    },
    config: { ext_pillar: [{ site: 'north' }] },
  })
  await checkPillarOptions(rig.opts)
  for (const compiled of [rig.fresh, rig.cached])
    expect(toPlain(await compiled())).toEqual({ a: 1, seen: ['web1', 1, 'north'] })
})

test('extension_modules holds modules too, and the state tree wins', async () => {
  const rig = pillarRig({
    states: { 'ext/pillar/site.js': "export const extPillar = () => ({ from: 'option' })" },
    config: { ext_pillar: [{ site: null }], extension_modules: 'ROOT/states/ext' },
  })
  await checkPillarOptions(rig.opts)
  expect(toPlain(await rig.fresh())).toEqual({ from: 'option' })
  rig.writeStates({ '_pillar/site.js': "export const extPillar = () => ({ from: 'tree' })" })
  expect(toPlain(await rig.fresh())).toEqual({ from: 'tree' })
})

test.each([
  [{ ext_pillar: [{ cobbler: { key: 'cobbler' } }] }, /'cobbler' is neither built in.*install Salt/],
  [{ ext_pillar: [{ cmd_yml: 'true' }] }, "Did you mean 'cmd_yaml'?"],
  [{ ext_pillar: [{ http_json: { uri: 'x' } }] }, "argument 'url' of ext_pillar 1 (http_json) is required"],
  [{ ext_pillar: { cmd_yaml: 'true' } }, "option 'ext_pillar' must be a list"],
  [{ decrypt_pillar: ['secrets'] }, "option 'decrypt_pillar' must be off"],
  [{ pillar_opts: true }, "option 'pillar_opts' must be off"],
  [{ pillar_source_merging_strategy: 'list' }, 'must be one of'],
])('%j stops start-up', async (config, message) => {
  await expect((async () => checkPillarOptions(pillarRig({ config }).opts))()).rejects.toThrow(message)
})
