// The trees that plans are measured on. A minion has 82 states and 26 managed files, of which two are its alone.

export const ROLES = Array.from({ length: 20 }, (_, index) => `role${index}`)

export type Files = Record<string, string>

const COMMON = `
{% for name in ['curl', 'git', 'htop', 'jq', 'less', 'rsync', 'tmux', 'vim'] %}
{{ name }}: pkg.installed
{% endfor %}
{% for name in pillar.admins %}
admin-{{ name }}:
  user.present:
    - name: {{ name }}
    - uid: {{ pillar.users[name].uid }}
{% endfor %}
{% for name in ['ntp', 'sshd', 'syslog', 'resolver'] %}
/etc/{{ name }}.conf:
  file.managed:
    - source: salt://common/daemon.conf
    - template: jinja
{{ name }}:
  service.running:
    - watch:
      - file: /etc/{{ name }}.conf
{% endfor %}
/etc/motd:
  file.managed:
    - source: salt://common/motd
    - template: jinja
`

const HOST = `
/etc/hostname:
  file.managed:
    - contents: {{ pillar.host.name }}
`

const ROLE = `
{% from tpldir ~ '/map.jinja' import app with context %}
{{ sls }}-package:
  pkg.installed:
    - name: {{ app.package }}
{% for number in range(20) %}
{{ sls }}-folder-{{ number }}:
  file.directory:
    - name: /etc/{{ sls }}/{{ number }}
    - makedirs: True
{{ sls }}-config-{{ number }}:
  file.managed:
    - name: /etc/{{ sls }}/{{ number }}/app.conf
    - source: salt://{{ tpldir }}/app.conf
    - template: jinja
    - context: {number: {{ number }}, port: {{ app.port }} }
    - require:
      - file: {{ sls }}-folder-{{ number }}
{% endfor %}
{{ sls }}:
  service.running:
    - watch:
      - file: {{ sls }}-config-*
`

const MAP = `{% set app = salt['grains.filter_by']({'default': {'package': tpldir, 'port': 80}}, merge=salt['pillar.get']('app', {})) %}`
const CONFIG = 'instance {{ number }}\nlisten {{ port + number }}\npassword {{ pillar.app.password }}\n'
const DAEMON = 'file {{ name }}\nserver {{ pillar.time_server }}\n'
const USERS = `
admins: [{% for number in range(22) %}user{{ number }}, {% endfor %}]
users:
{% for number in range(500) %}
  user{{ number }}: {uid: {{ 2000 + number }}, groups: [staff], key: {{ number | string | sha256 }} }
{% endfor %}
`

export const SITE: Files = {
  'states/top.sls': `base:\n  '*': [common, host]\n${ROLES.map((role) => `  'G@role:${role}': [${role}]\n`).join('')}`,
  'states/common/init.sls': COMMON,
  'states/common/daemon.conf': DAEMON,
  'states/common/motd': '{{ grains.id }} runs {{ grains.os }}\n',
  'states/host.sls': HOST,
  'pillar/top.sls': `base:\n  '*': [common, users, host]\n${ROLES.map((role) => `  'G@role:${role}': [${role}]\n`).join('')}`,
  'pillar/common.sls': 'time_server: one.example.com\n',
  'pillar/users.sls': USERS,
  'pillar/host.sls': 'host: {name: {{ grains.id }} }\n',
  ...Object.fromEntries(
    ROLES.flatMap((role, index) => [
      [`states/${role}/init.sls`, ROLE],
      [`states/${role}/map.jinja`, MAP],
      [`states/${role}/app.conf`, CONFIG],
      [`pillar/${role}.sls`, `app: {port: ${8000 + 100 * index}, password: secret-of-${role}}\n`],
    ]),
  ),
}

interface Edit {
  readonly name: string
  readonly files: Files
  /** Those that it changes. */
  readonly roles: readonly string[]
}

export const EDITS: readonly Edit[] = [
  { name: "one role's template", files: { 'states/role3/app.conf': `${CONFIG}workers 4\n` }, roles: ['role3'] },
  {
    name: 'a pillar value of all',
    files: { 'pillar/common.sls': 'time_server: two.example.com\n' },
    roles: ROLES,
  },
  {
    name: 'an SLS of all',
    files: { 'states/common/init.sls': `${COMMON}strace: pkg.installed\n` },
    roles: ROLES,
  },
]
