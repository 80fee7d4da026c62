// Whatever is edited between runs, a run that may reuse renders must be told from one that may not only by its speed.
// BRINE_TEST_SEED picks another history, and BRINE_TEST_HISTORIES tries more of them.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { PythonRandom } from '../../../../shared/data/python/random.ts'
import { cachingMinion } from './minion.ts'

const FIRST_SEED = Number(process.env.BRINE_TEST_SEED ?? 1)
const HISTORIES = Number(process.env.BRINE_TEST_HISTORIES ?? 2)
const EDITS = 40

/** These work in a pillar file too. */
const READS = [
  '{{ grains.role }}',
  "{{ grains.get('maybe', 'none') }}",
  "{{ 'maybe' in grains }}",
  '{{ grains | length }}',
  '{{ grains.net | json }}',
  "{{ salt['grains.get']('net:ports:0') }}",
  "{{ salt['grains.filter_by']({'web': 1, 'default': 2}, 'role') }}",
  "{{ salt['match.grain']('role:web') }}",
  "{{ salt['config.get']('shade', 'unset') }}",
  "{{ opts.get('shade') }}",
  "{{ salt['test.echo']('plain') }}",
  "{{ salt['site.answer']() if 'site.answer' in salt else 'no module' }}",
  "{{ 'site.answer' in salt }}",
  "{{ salt['cp.list_states']() | join(',') }}",
  "{{ salt['slsutil.file_exists']('optional.jinja') }}",
  "{{ salt['cp.get_file_str']('salt://data.yaml') | trim }}",
  "{{ salt['slsutil.renderer']('salt://data.yaml') | json }}",
  "{{ salt['file.read'](grains.root ~ '/host/fact') }}",
  "{{ salt['file.file_exists'](grains.root ~ '/host/flag') }}",
  "{{ (grains.root ~ '/host/flag') | is_text_file }}",
  "{{ salt['cmd.shell']('echo ran >>ledger; cat ledger ../host/fact | xargs', cwd=grains.out) }}",
  "{% do salt['log.warning']('the role is ' ~ grains.role) %}",
  "{% do salt['log.info']('passing by') %}",
  '{% do grains.net.ports.append(grains.role) %}',
  "{% do grains.net.update({'mtu': 1500}) %}",
  "{% do grains.update({'maybe': 'set'}) %}",
  "{% do grains.update({'twin': grains.net}) %}",
  "{{ [grains.net, grains.get('twin')] | yaml | replace('\\n', ' ') }}",
]

const STATE_READS = [
  ...READS,
  "{% from 'map.jinja' import setting with context %}{{ setting | json }}",
  "{% import_yaml 'data.yaml' as data %}{{ data | json }}",
  "{% include 'optional.jinja' ignore missing %}",
  '{{ pillar.app | json }}',
  "{{ pillar.keys() | join(',') }}",
  '{{ pillar.text | json }}',
  "{{ salt['pillar.get']('app:port', 'none') }}",
  "{{ salt['pillar.get']('app', {'user': 'www'}, merge=True) | json }}",
  '{{ pillar.login.values() | first | sha256 }}',
  '{{ pillar.login.values() | first | upper }}',
  "{% do pillar.app.update({'port': 1}) %}",
  "{% do salt['defaults.merge'](salt['pillar.get']('app'), {'role': grains.role}) %}",
  "{% do salt['pillar.get']('app:hosts').append('extra') %}",
  '{{ opts.test }}',
]

const moduleOf = (name, effect, answer) => `import { defineFunction, rest } from 'brine-cm'
export const f = defineFunction({ name: '${name}', summary: '', effect: '${effect}', params: { args: rest('') }, run: () => '${answer}' })`

async function history(seed) {
  const random = new PythonRandom(seed)
  const pick = (choices) => choices[Number(random.below(choices.length))]
  const lines = (reads, indent) => [1, 2, 3].map((n) => `${indent}${n} ${pick(reads)}\n`).join('')
  const minion = cachingMinion()
  const job = { fun: 'state.apply', named: {}, grains: {}, options: {} }

  // The odd argument makes each run tell a line of the source.
  const sls = (name) => `${pick(['', '{# a comment\n#}\n'])}{{ grains.out }}/${name}-inline:
  file.managed:
    - contents: |
${lines(STATE_READS, '        ')}    - odd_argument: 1
{{ grains.out }}/${name}:
  file.managed:
    - source: salt://${pick(['one', 'two'])}.jinja
    - template: jinja
    - context: {given: {{ ${pick(['grains.role', '1', '1.0'])} }}}
`
  const files = {
    'states/top.sls': () =>
      `base: {'*': ${pick(['[a, b]', '[b, a]', "[a, {{ 'b' if grains.role == 'web' else 'c' }}]"])}}`,
    'states/a.sls': () => sls('a'),
    'states/b.sls': () => sls('b'),
    'states/c.sls': () => sls('c'),
    'states/spare.sls': () => pick(['', undefined]),
    'states/one.jinja': () => `{{ given }}\n${lines(STATE_READS, '')}`,
    'states/two.jinja': () => lines(STATE_READS, ''),
    'states/map.jinja': () => `{% set setting %}${pick(READS)}{% endset %}`,
    'states/data.yaml': () => pick(['a: 1', 'a: 1.0', 'a: {{ grains.role }}']),
    'states/optional.jinja': () => pick([undefined, 'here', '{{ grains.role }}']),
    'states/_modules/site.js': () =>
      pick([undefined, moduleOf('site.answer', pick(['pure', 'reads', 'writes']), pick('xy'))]),
    'states/_modules/test.js': () => pick([undefined, undefined, moduleOf('test.echo', 'pure', pick('xy'))]),
    'pillar/top.sls': () => pick(["base: {'*': [data, text]}", "base: {'*': [text, data]}"]),
    'pillar/data.sls': () => `app: {port: ${pick(['80', '80.0', "'80'"])}, hosts: [${pick(['a', 'a, b'])}]}
login: {${pick(['password', 'motto'])}: ${pick(['correct-horse', 'battery-staple'])}}
${pick(['', 'shade: dark'])}`,
    'pillar/text.sls': () => `text: |\n${lines(READS, '  ')}`,
    'host/fact': () => pick(['up', 'down']),
    'host/flag': () => pick([undefined, 'raised']),
  }
  const otherEdits = [
    () => Object.assign(job.grains, { role: pick(['web', 'db']) }),
    () => Object.assign(job.grains, { maybe: pick([undefined, 'set', null, 1, true]) }),
    () =>
      Object.assign(job.grains, {
        net: pick([{ ports: [1] }, { ports: [2] }, { mtu: 1500, ports: [1] }, { ports: [1], mtu: 1500 }]),
      }),
    () => Object.assign(job.options, { shade: pick([undefined, 'light']) }),
    () => Object.assign(job.options, { secret_keys: pick([undefined, ['motto']]) }),
    () => Object.assign(job.named, { test: pick([undefined, undefined, true]) }),
    () => Object.assign(job.named, { pillar: pick([undefined, { app: { port: 8080 } }]) }),
  ]
  const edits = [
    ...Object.entries(files).map(
      ([path, make]) =>
        () =>
          minion.edit(path, make()),
    ),
    ...otherEdits,
  ]
  for (const edit of edits) edit()

  const totals = { reused: 0, rendered: 0, succeeded: 0 }
  for (let step = 0; step < EDITS; step++) {
    for (let count = pick([1, 2, 4]); count > 0; count--) pick(edits)()
    if (step % 20 === 19 && existsSync(minion.cache)) {
      const bytes = readFileSync(minion.cache)
      bytes[Number(random.below(bytes.length))] ^= 1
      writeFileSync(minion.cache, bytes)
    }
    const remembered = await minion.run(job)
    const fresh = await minion.run({ ...job, options: { ...job.options, render_cache: false } })
    expect(remembered.seen, `seed ${seed}, step ${step}`).toEqual(fresh.seen)
    expect(fresh.reused).toBe(0)
    totals.reused += remembered.reused
    totals.rendered += remembered.all - remembered.reused
    if (fresh.seen.retcode === 0) totals.succeeded++
  }
  return totals
}

test.for(Array.from({ length: HISTORIES }, (_, index) => FIRST_SEED + index))(
  'a run with remembered renders equals a fresh one, through the edits of seed %i',
  { timeout: 600_000 },
  async (seed) => {
    const { reused, rendered, succeeded } = await history(seed)
    expect(succeeded).toBeGreaterThan(EDITS * 0.9)
    expect(reused).toBeGreaterThan(EDITS)
    expect(rendered).toBeGreaterThan(EDITS)
  },
)
