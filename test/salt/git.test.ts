import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { installSalt, SaltHost } from '../../scripts/fleet/salt.ts'
import { toPlain } from '../../shared/data/values/convert.ts'
import { commitsOfJob, link, release, releasesIn, repository, servingReleases, update } from '../support/git.ts'
import { Ledger, outcome, run, submit } from '../support/jobs.ts'
import { localMinion } from '../support/local.ts'
import { startSaltFleet, untilPresent } from '../support/salt.ts'
import { scratch } from '../support/scratch.ts'

const GITPYTHON = '3.2.1'
const execute = promisify(execFile)

/** An address with options of its own, as Salt writes it. */
const remote = (address: string, options: object) => ({
  [address]: Object.entries(options).map(([name, value]) => ({ [name]: value })),
})

async function askSalt(cases: object[]) {
  const venv = await installSalt('3006')
  const python = join(venv, 'bin/python')
  // Beside the virtual environment, so that the other tests' Salt stays as it is installed.
  const library = `${venv}-gitpython-${GITPYTHON}`
  if (!existsSync(library))
    await execute(python, ['-m', 'pip', 'install', '-q', '--target', library, `GitPython==${GITPYTHON}`])
  const script = fileURLToPath(new URL('ask-gitfs.py', import.meta.url))
  const input = join(scratch({ cases: JSON.stringify(cases) }), 'cases')
  return JSON.parse((await execute(python, [script, input], { env: { ...process.env, PYTHONPATH: library } })).stdout)
}

function gitfsCases() {
  const site = repository({
    'top.sls': 'master',
    'salt/a.sls': 'a',
    'salt/é b.txt': 'b',
    'salt/link': link('../top.sls'),
  })
  for (const branch of ['dev', 'prod', 'feature/x', 'both']) site.commit({ 'salt/a.sls': branch }, branch, 'master')
  site.git(['tag', 'both', 'dev'])
  site.git(['-c', 'user.name=Test', '-c', 'user.email=test@example.org', 'tag', '-a', '-m', 'v1', 'v1.0', 'prod'])
  site.git(['update-ref', 'refs/pull/7/head', 'feature/x'])
  const formula = repository({ 'salt/a.sls': 'formula', 'nginx/init.sls': 'nginx' })
  formula.commit({ 'nginx/init.sls': 'next' }, 'next', 'master')
  const folders = { base: [scratch({ 'top.sls': 'folder', own: 'own' })], local: [scratch({ own: 'local' })] }
  const mapping = [remote('staging', { ref: 'dev', mountpoint: 'salt://in' }), remote('prod', { root: 'salt' })]
  const configs = [
    { gitfs_remotes: [site.url, formula.url] },
    { gitfs_base: 'prod', gitfs_root: 'salt/', gitfs_mountpoint: 'salt://deep/down', gitfs_provider: 'gitpython' },
    { gitfs_base: site.first, gitfs_ref_types: ['tag', 'sha'] },
    { gitfs_saltenv_whitelist: ['base', 'v1.*', 'p.o+d', 'dev'], gitfs_saltenv_blacklist: ['dev'] },
    {
      gitfs_saltenv: mapping,
      gitfs_remotes: [
        remote(site.url, { saltenv: [remote('qa', { ref: 'v1.0' }), remote('base', { ref: 'both' })] }),
        formula.url,
      ],
    },
    { gitfs_saltenv: mapping, gitfs_disable_saltenv_mapping: true },
    { gitfs_remotes: [remote(formula.url, { all_saltenvs: 'next', root: 'nginx', mountpoint: 'nginx' }), site.url] },
    { gitfs_remotes: [site.url, remote(formula.url, { fallback: 'next', saltenv_blacklist: 'prod,v1.0' })] },
    { gitfs_refspecs: ['+refs/heads/master:refs/remotes/origin/master', '+refs/pull/*/head:refs/remotes/origin/pr/*'] },
    {
      gitfs_remotes: [remote(site.url, { name: 'one', root: 'salt' }), remote(site.url, { name: 'two', base: 'dev' })],
    },
    { fileserver_backend: ['roots', 'gitfs'], file_roots: folders },
    { fileserver_backend: ['git', 'roots'], file_roots: folders, gitfs_ref_types: ['branch'] },
  ]
  return configs.map((config) => ({
    config: { fileserver_backend: ['gitfs'], gitfs_remotes: [site.url], ...config },
    // Salt raises an error for the whole id of a commit that one remote lacks.
    saltenvs: ['master', 'absent', site.first.slice(0, 12)],
  }))
}

function pillarCases() {
  const top = "{{ saltenv }}: {'*': [site]}\n{% if saltenv != 'base' %}base: {'*': [absent]}{% endif %}"
  const data = (name: string) => `site: {${name}: {{ saltenv }}, last: ${name}}\nlist: [${name}]`
  const site = repository({
    'top.sls': top,
    'site.sls': data('master'),
    'sub/top.sls': top,
    'sub/site.sls': data('sub'),
  })
  site.commit({ 'site.sls': data('dev') }, 'dev', 'master')
  site.commit({ 'site.sls': `include: [lib.other]\n${data('includer')}` }, 'includer', 'master')
  site.git(['tag', 'v1', 'dev'])
  const other = repository({
    'top.sls': "base: {'web*': ['oth*']}",
    'other.sls': `${data('other')}\nsaw: {{ pillar.get('list') }}`,
  })
  const folders = { base: [scratch({ 'top.sls': "base: {'*': [site]}", 'site.sls': data('folder') })] }
  const git = (...remotes: unknown[]) => ({ ext_pillar: [{ git: remotes }] })
  const dev = [{}, { pillarenv: 'base' }, { pillarenv: 'dev' }, { saltenv: 'dev' }]
  const cases = [
    [git(`master ${site.url}`, `dev ${site.url}`, `gone ${site.url}`, other.url), dev],
    [git(`__env__ ${site.url}`), [...dev, { pillarenv: 'v1' }, { saltenv: 'absent' }]],
    [git(remote(`__env__ ${site.url}`, { fallback: 'dev' })), [{ pillarenv: 'absent' }]],
    [git(remote(`__env__ ${site.url}`, { all_saltenvs: 'dev' })), [{}, { pillarenv: 'any' }]],
    [
      git(remote(`v1 ${site.url}`, { env: 'base' }), remote(`master ${site.url}`, { root: 'sub', env: '__env__' })),
      dev.slice(1),
    ],
    [{ ...git(site.url), git_pillar_branch: 'dev', git_pillar_base: 'dev' }, [{ pillarenv: 'base' }]],
    [git(remote(`includer ${site.url}`, { env: 'base' }), remote(`master ${other.url}`, { mountpoint: 'lib' })), [{}]],
    [{ ...git(site.url), pillar_roots: folders, ext_pillar_first: true }, [{}]],
    [
      { ext_pillar: [{ git: [site.url] }, { git: [other.url] }], pillar_roots: folders, pillar_merge_lists: true },
      [{}],
    ],
  ]
  const none = { base: [scratch({ '.keep': '' })] }
  return cases.map(([config, queries]) => ({ config: { pillar_roots: none, ...config }, queries }))
}

async function askBrine({ config, saltenvs, queries }) {
  const minion = localMinion({ config })
  if (queries !== undefined) {
    const pillars = []
    for (const query of queries) pillars.push(toPlain(await (await minion.context()).agent.fetchPillar(query)))
    return { pillars }
  }
  const tree = (await minion.context()).files
  const environments = (await tree.environments()).toSorted()
  const files = {}
  for (const saltenv of [...environments, ...saltenvs]) {
    files[saltenv] = {}
    for (const path of (await tree.list(saltenv)).files) files[saltenv][path] = String(await tree.read(path, saltenv))
  }
  return { environments, files }
}

test('environments, files and pillar are those of Salt with GitPython', { timeout: 600_000 }, async () => {
  const cases = [...gitfsCases(), ...pillarCases()]
  const answers = await askSalt(cases)
  for (const [index, each] of cases.entries())
    expect.soft(await askBrine(each), JSON.stringify(each.config)).toEqual(answers[index])
})

test('a Salt minion stays on its commits, is rolled back, and has them recorded', { timeout: 600_000 }, async () => {
  const site = repository(release('r1'))
  site.commit({ 'salt/top.sls': "extra: {'*': [more]}", 'salt/more.sls': 'more: test.nop' }, 'extra', 'master')
  const { master, retPort } = await startSaltFleet({ master: servingReleases(site.url) })
  const host = SaltHost.minion(await installSalt('3006'), scratch(), 'stock', retPort)
  onTestFinished(() => host.stop())
  await host.start().logs(/ready to receive requests/)
  await untilPresent(master, 'stock')

  const ledger = new Ledger()
  const jid = await submit(master, 'stock', ['state.apply', `pillar={"gate": "${ledger.hold('run')}"}`])
  await expect.poll(() => ledger.entries, { timeout: 180_000 }).toEqual(['run'])
  site.commit(release('r2'))
  await update(master)
  ledger.release('run')
  expect(releasesIn(await outcome(master, jid))).toEqual(['r1'])
  const recorded = [`pillar ${site.first}`, `states ${site.first}`, `states ${site.git(['rev-parse', 'extra'])}`]
  expect(await commitsOfJob(master, jid)).toEqual([recorded.sort()])
  expect(releasesIn(await run(master, 'stock', 'state.apply', 'site'))).toEqual(['r2'])
  expect(releasesIn(await run(master, 'stock', 'state.apply', 'site', `revision=${site.first}`))).toEqual(['r1'])
})
