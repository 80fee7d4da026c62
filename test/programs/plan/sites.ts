// Random sites, and random commits to them. Every state only writes below the minion's `root` grain.

export type Random = () => number

/** Mulberry32. */
export function seeded(seed: number): Random {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0
    let mixed = Math.imul(seed ^ (seed >>> 15), seed | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
}

const NAMES = ['a', 'b', 'c']
const TARGETS = ["'*'", "'web*'", 'web1', "'G@role:db'", "'I@shared:n:1'", "'not db1'"]

/** A way to write each file of a site afresh. `n` differs with each call, so most rewrites change something. */
export function writersOf(random: Random): Record<string, () => string> {
  const pick = <T>(items: readonly T[]): T => items[Math.floor(random() * items.length)]
  const maybe = (text: string, chance = 0.5): string => (random() < chance ? text : '')
  const n = () => pick([1, 2, 3])
  const value = () =>
    pick([
      `${n()}`,
      '{{ grains.id }}',
      '{{ grains.role }}',
      '{{ pillar.shared.n }}',
      "{{ salt['pillar.get']('own:n', 0) }}",
      "{{ salt['config.get']('size', 0) }}",
      "{{ grains.get('mark', 0) }}",
      `{{ ${n()} if grains.id == 'web2' else 0 }}`,
    ])
  const top = (names: readonly string[], targets: readonly string[]) =>
    targets.map((target) => `  ${target}: [${pick(names)}]\n`).join('')
  const someTargets = (from: readonly string[]) => from.filter(() => random() < 0.6)

  const template = () => `{% from 'map.jinja' import size %}${maybe('{% include "files/part" %}')}
first ${value()}
${maybe('size {{ size }}')}
${maybe("given {{ given | default('') }}")}
${maybe("{{ pillar.own.missing.key if grains.role == 'db' }}", 0.05)}
`
  const file = (id: string) => `${id}:
  file.managed:
    - name: {{ grains.root }}/${id}
    - makedirs: True
${pick([
  `    - contents: v${value()}\n`,
  '    - contents_pillar: shared:text\n',
  '    - source: salt://files/plain\n',
  `    - source: ['salt://files/{{ grains.role }}', 'salt://files/plain']\n`,
  `    - source: salt://files/${pick(['one', 'two'])}\n    - template: jinja\n    - context: {given: ${value()} }\n`,
])}`
  const sls = (name: string) => () => {
    const other = NAMES[(NAMES.indexOf(name) + 1) % NAMES.length]
    const extension = maybe(`extend:\n  ${other}-note:\n    test.nop: [{extended: ${value()} }]\n`, 0.3)
    const states = [
      file(`${name}-file`),
      maybe(`{% if grains.role == '${pick(['web', 'db'])}' %}\n${file(`${name}-extra`)}{% endif %}\n`),
      `${name}-note:\n  test.nop: [{name: n${value()} }, {${pick(['note', 'extended'])}: ${value()} }]\n`,
      `${name}-handler:\n  test.succeed_with_changes:\n    - name: h${value()}\n    - onchanges: [{file: '${name}-${pick(['file', '*'])}'}]\n`,
      maybe(`${name}-chained:\n  test.succeed_with_changes:\n    - onchanges: [{test: ${name}-handler}]\n`),
    ]
    if (random() < 0.2) states.push(states.shift())
    return [
      maybe(`{% do grains.update({'mark': ${n()}}) %}\n`, 0.15),
      maybe(`{% do pillar.shared.update({'n': ${n()}}) %}\n`, 0.1),
      maybe(`{% if grains.id == 'web1' %}{{ undefined_name }}{% endif %}\n`, 0.05),
      extension || maybe('x', 0.2) ? `include: [${other}]\n` : '',
      ...states,
      extension,
    ].join('')
  }
  return {
    'salt/top.sls': () => `base:\n  'L@web1,web2,db1': [${pick(NAMES)}]\n${top(NAMES, someTargets(TARGETS))}`,
    ...Object.fromEntries(NAMES.map((name) => [`salt/${name}.sls`, sls(name)])),
    'salt/map.jinja': () => `{% set size = salt['grains.filter_by']({'web': ${n()}, 'db': ${n()}}, 'role') %}`,
    'salt/files/one': template,
    'salt/files/two': template,
    'salt/files/part': () => `part ${value()}\n`,
    'salt/files/plain': () => `plain ${n()}\n`,
    'salt/files/db': () => `for db ${n()}\n`,
    'pillar/top.sls': () => `base:\n  '*': [shared]\n${top(['own', 'more'], someTargets(TARGETS.slice(1, 4)))}`,
    'pillar/shared.sls': () => `shared: {n: ${n()}, text: t${n()}}\n${maybe(`size: ${n()}\n`)}`,
    'pillar/own.sls': () => `own: {n: ${pick([n(), '{{ grains.id }}', '{{ grains.role }}'])} }\n`,
    'pillar/more.sls': () => `${maybe('include: [own]\n')}shared: {n: ${n()}}\n`,
  }
}
