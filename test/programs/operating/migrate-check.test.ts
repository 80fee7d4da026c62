import { execSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { saltInstallation } from '../../support/salt-installation.ts'

test("a tree's Python is read, and never run", () => {
  const RUNS = "open('ROOT/ran', 'w')\n"
  const installation = saltInstallation({
    master: 'ext_pillar: [keys: {}]',
    minions: { db1: {}, web1: {}, web2: {} },
    files: {
      'salt/top.sls': "base: {'web1': [site], 'web2': [sound], 'db*': [db]}",
      'salt/site.sls': "x: {widget.present: [size: {{ salt['site.size']() }}]}",
      'salt/sound.sls': "x: {test.nop: [name: {{ salt['sound.list']() | loud }}]}",
      'salt/db.sls': "{% do salt['db.port']() %}",
      'salt/_modules/sound.py': `${RUNS}import salt.utils.path
from salt.utils.decorators.jinja import jinja_filter
try:
    import optional_nowhere
except ImportError:
    pass
__func_alias__ = {'list_': 'list'}
def list_():
    """As __salt__['in.docs']() does."""
    return __salt__['zfs.list']() if 'zfs.list' in __salt__ else __salt__['test.ping']()
@jinja_filter('loud')
def _loud(text): ...`,
      'salt/_modules/site.py': `${RUNS}import salt.utils.vmware\ndef size():\n    return __salt__['zpool.list']()`,
      'salt/_modules/db.py': `${RUNS}import needed_nowhere\ndef port(): ...`,
      'salt/_modules/unused.py': 'def broken(:',
      'salt/_states/widget.py': `${RUNS}def present(name, size): ...`,
      'salt/_pillar/keys.py': `${RUNS}import salt.utils.vmware\ndef ext_pillar(minion_id, pillar): ...`,
    },
  })
  const before = installation.snapshot()
  expect(installation.check()).toMatchObject({
    gaps: [
      'needs_salt_python salt/_pillar/keys.py:2 db1,web1,web2',
      'needs_salt_python salt/_modules/site.py:2 web1',
      'needs_salt_python salt/_modules/site.py:4 web1',
      'unverified salt/_modules/db.py:2 db1',
      'unreached salt/_modules/unused.py:1',
      'note etc/salt/master:1',
    ],
    master: 'needs_salt_python',
    minions: { ready: ['web2'], needs_salt_python: ['web1'], unverified: ['db1'] },
  })
  expect(installation.snapshot()).toEqual(before)
})

test("Salt's clients, runner_dirs and engines are no gaps, and an engine of Salt's own needs its Python", () => {
  const { gaps } = saltInstallation({
    master:
      'runner_dirs: [ROOT/runners]\nschedule: {s: {function: fleet.ask, hours: 1}}\nengines:\n- audit\n- slack: {}',
    files: {
      'runners/fleet.py': "import salt.client, salt.wheel\ndef ask(): return salt.client.LocalClient().cmd('*', 'x.y')",
      'salt/_engines/audit.py':
        'import salt.utils.event\ndef start(): return salt.utils.event.tagify(salt.version.__version__)',
    },
  }).check()
  expect(gaps).toEqual(['needs_salt_python etc/salt/master:5'])
})

test('a module that uses salt.modules is read too', () => {
  const files = {
    'salt/_grains/site.py': "from salt.modules import file\ndef site():\n    return {'a': file.file_exists('/a')}",
  }
  expect(saltInstallation({ files }).check()).toMatchObject({ status: 0, gaps: [] })
})

test('trees in git are fetched and checked, and a remote that cannot be fetched is no pass', () => {
  const files = { 'remote/top.sls': "base: {'*': [pool]}", 'remote/pool.sls': 'tank: zpool.present' }
  const { root, check } = saltInstallation({
    master: 'fileserver_backend: [gitfs]\ngitfs_remotes: [file://ROOT/remote]',
    files,
  })
  expect(check()).toMatchObject({ status: 3, master: 'unverified', minions: { unverified: ['web1'] } })
  commitAll(join(root, 'remote'))
  expect(check().gaps).toEqual(['needs_salt_python salt://pool.sls:1 web1'])
})

test('with trees in git, an external pillar must still be built in or in the tree, and have sound arguments', () => {
  const { root, check } = saltInstallation({
    master: `fileserver_backend: [gitfs]
gitfs_remotes: [file://ROOT/remote]
ext_pillar:
  - consul: site
  - file_tree: {rootdir: /srv/files}
  - inventory: {}`,
    files: { 'remote/_pillar/inventory.py': 'def ext_pillar(minion_id, pillar):\n    return {}' },
  })
  commitAll(join(root, 'remote'))
  expect(check().gaps).toEqual([
    'stops_master etc/salt/master:5 web1',
    'needs_salt_python etc/salt/master:4 web1',
    'note etc/salt/master:3',
  ])
})

function commitAll(cwd) {
  const git =
    'git init -qb master && git add . && git -c user.name=test -c user.email=test@example.com commit -qm first'
  execSync(git, { cwd })
}
