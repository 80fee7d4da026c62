import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { installSalt } from '../../scripts/fleet/salt.ts'
import { saltInstallation } from '../support/salt-installation.ts'

/** Stores grains as each release's master does. */
const CACHE_GRAINS = `
import sys, salt.cache, salt.config, salt.version
cache = salt.cache.factory(salt.config.master_config(sys.argv[1]))
for id in ('db1', 'web1'):
    grains = {'id': id, 'kernel': 'Linux', 'saltversion': salt.version.__version__}
    if salt.version.__version_info__[0] < 3008:
        cache.store(f'minions/{id}', 'data', {'grains': grains, 'pillar': {}})
    else:
        cache.store('grains', id, grains)`

test.each(['3006', '3008'])(
  "Salt %s's cache is read, and its Python is asked for each name",
  { timeout: 600_000 },
  async (series) => {
    const python = join(await installSalt(series), 'bin/python')
    const { root, check } = saltInstallation({
      master: 'interface: 127.0.0.1\nmaster: 127.0.0.1',
      minions: { db1: null, web1: null },
      files: {
        'salt/top.sls': 'base: {db1: [wrong], web1: [declines, own]}',
        // This module declines to load without its program, which only the minion may have.
        'salt/declines.sls': 'tank: {quota.mode: [mode: on, quotatype: user]}',
        'salt/own.sls': '#!house\n',
        'salt/_renderers/house.py': 'def render(*args, **kwargs): ...',
        'salt/wrong.sls': "{% do salt['nosuch.function']() %}",
      },
    })
    execFileSync(python, ['-B', '-c', CACHE_GRAINS, join(root, 'etc/salt/master')])
    const { status, gaps, minions } = check(`salt_python=${python}`)
    expect(gaps.filter((gap) => !gap.startsWith('note'))).toEqual([
      'stops_minions salt/wrong.sls:1 db1',
      'needs_salt_python salt/declines.sls:1 web1',
      'needs_salt_python salt/own.sls:1 web1',
    ])
    expect([status, minions]).toMatchObject([1, { needs_salt_python: ['web1'], blocked: ['db1'] }])
  },
)
