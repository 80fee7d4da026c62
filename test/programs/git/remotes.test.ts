import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { diagnose } from '../../../master/display/diagnosis.ts'
import { freePortPair } from '../../../scripts/fleet/ports.ts'
import { unlessSystemError } from '../../../shared/base/errors/brine-error.ts'
import { processIds } from '../../../shared/system/process/process-stat.ts'
import { selfSigned } from '../../support/certificates.ts'
import { startFleet, until } from '../../support/fleet.ts'
import { link, release, releasesIn, repository, servingReleases, update } from '../../support/git.ts'
import { health, run } from '../../support/jobs.ts'
import { localMinion } from '../../support/local.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const PASSWORD = "s3cr'et $(x) @:%"

const gitfs = (remote: string, options = {}) => ({
  fileserver_backend: ['gitfs'],
  gitfs_remotes: [{ [remote]: Object.entries(options).map(([name, value]) => ({ [name]: value })) }],
})

const commandLines = () =>
  processIds().map((pid) => unlessSystemError(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8')) ?? '')

function setEnvironment(name: string, value: string) {
  vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

/** `git http-backend` behind TLS and a password. */
async function serveHttps(folder: string) {
  const { cert, key } = selfSigned()
  const state = { hangs: false, hanging: 0, commandLines: [] as string[] }
  const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (request, response) => {
    if (state.hangs) {
      state.hanging++
      response.on('close', () => state.hanging--)
      return
    }
    if (request.headers.authorization !== `Basic ${btoa(`deploy:${PASSWORD}`)}`)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end()
    state.commandLines.push(...commandLines())
    const { pathname, search } = new URL(request.url, 'https://127.0.0.1')
    const backend = spawn('git', ['http-backend'], {
      env: {
        PATH: process.env.PATH,
        GIT_PROJECT_ROOT: folder,
        GIT_HTTP_EXPORT_ALL: '1',
        GIT_PROTOCOL: String(request.headers['git-protocol'] ?? ''),
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: request.headers['content-type'],
        PATH_INFO: pathname,
        QUERY_STRING: search.slice(1),
      },
    })
    request.pipe(backend.stdin.on('error', () => {}))
    void backend.stdout.toArray().then((chunks) => {
      const output = Buffer.concat(chunks)
      const type = /Content-Type: (.*)/.exec(String(output))?.[1] ?? 'text/plain'
      response.writeHead(200, { 'content-type': type }).end(output.subarray(output.indexOf('\r\n\r\n') + 4))
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return Object.assign(state, { cert, url: `https://127.0.0.1:${server.address().port}/site.git` })
}

test('HTTPS takes a password from options or the address, checks the certificate, and shows the password nowhere', async () => {
  const server = await serveHttps(repository({ file: 'over https' }).folder)
  const read = async (config) => {
    const minion = localMinion({ config })
    const { plain } = await minion.run('cp.get_file_str', ['salt://file'])
    const kept = readdirSync(minion.root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
    const stored = kept.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'))
    expect([plain, ...minion.logged, ...stored, ...server.commandLines].join()).not.toContain('s3cr')
    return plain
  }
  const credentials = { user: 'deploy', password: PASSWORD }
  expect(await read(gitfs(server.url, credentials))).toMatch(/never been fetched.*certificate/)
  expect(await read(gitfs(server.url, { ...credentials, ssl_verify: false }))).toBe('over https')
  setEnvironment('GIT_SSL_CAINFO', server.cert)
  expect(await read(gitfs(server.url.replace('//', `//deploy:${encodeURIComponent(PASSWORD)}@`)))).toBe('over https')
  expect(await read(gitfs(server.url.replace('//', '//deploy:s3cr-wrong@')))).toMatch(/Authentication failed/)
  await expect(read(gitfs('http://127.0.0.1/site.git', credentials))).rejects.toThrow(/in the clear/)
  await expect(read(gitfs(server.url, { rot: 'salt' }))).rejects.toThrow(/unknown option 'rot'.*root/)
})

test('SSH takes a key with a passphrase, and trusts only a known host', async () => {
  const site = repository({ file: 'over ssh' })
  const folder = scratch()
  const [hostKey, privkey] = [join(folder, 'host'), join(folder, 'deploy key')]
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', hostKey])
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-a', '1', '-N', PASSWORD, '-f', privkey])
  const port = await freePortPair()
  // Debian's sshd, when it is root's, wants this folder.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true })
  const settings = [
    `ListenAddress 127.0.0.1:${port}`,
    `AuthorizedKeysFile "${privkey}.pub"`,
    'StrictModes no',
    'PidFile none',
  ]
  writeFiles(folder, { sshd_config: [...settings, 'PasswordAuthentication no', 'UsePAM yes'].join('\n'), known: '' })
  const sshd = spawn('/usr/sbin/sshd', ['-D', '-e', '-h', hostKey, '-f', join(folder, 'sshd_config')])
  onTestFinished(() => void sshd.kill())
  expect(String((await once(sshd.stderr, 'data'))[0])).toContain('listening')
  setEnvironment('GIT_SSH_COMMAND', `ssh -F /dev/null -o UserKnownHostsFile=${folder}/known`)

  const url = `ssh://${userInfo().username}@127.0.0.1:${port}${site.path}`
  const read = async (passphrase: string) =>
    (await localMinion({ config: gitfs(url, { privkey, passphrase }) }).run('cp.get_file_str', ['salt://file'])).plain
  expect(await read(PASSWORD)).toMatch(/Host key verification failed/)
  writeFiles(folder, { known: `[127.0.0.1]:${port} ${readFileSync(`${hostKey}.pub`)}` })
  expect(await read(PASSWORD)).toBe('over ssh')
  expect(await read('wrong')).toMatch(/Permission denied/)
})

test('a remote that hangs delays nothing, and a kill in its fetch needs no repair', async () => {
  const site = repository(release('r1'))
  const server = await serveHttps(site.folder)
  const auth = { gitfs_user: 'deploy', gitfs_password: PASSWORD, gitfs_ssl_verify: false }
  const { master } = await startFleet({
    master: { ...servingReleases(server.url), ...auth, git_fetch_timeout: 3600 },
    minions: { web1: {} },
  })
  await update(master)
  site.commit(release('r2'))
  server.hangs = true
  void update(master).catch(() => {})
  await until('the fetch to hang', () => server.hanging === 1)
  expect(releasesIn(await run(master, 'web1', 'state.apply'))).toEqual(['r1'])

  await master.stop('SIGKILL')
  const mirrors = join(master.folder, 'var/cache/brine/master/git-v1')
  const mirror = join(
    mirrors,
    readdirSync(mirrors).find((name) => name.endsWith('.git')),
  )
  writeFiles(mirror, { 'refs/remotes/origin/master.lock': '', 'packed-refs.lock': '', 'objects/pack/tmp_pack_a': '' })
  await master.configure({ git_fetch_timeout: 0.5 }).start()
  const failed = await master.run('fileserver.update')
  expect(failed).toMatchObject({ status: 1, stderr: expect.stringContaining('did not answer for 0.5 s') })
  await until('the orphan to be ended', () => server.hanging === 0)
  expect(diagnose(await health(master)).find(({ name }) => name === 'git')).toMatchObject({
    ok: false,
    reading: expect.stringMatching(/site.git is served as it was \d+ s ago/),
  })
  expect(master.log).not.toContain('s3cr')

  server.hangs = false
  await master.stop()
  await master.configure({ git_fetch_timeout: 60 }).start()
  expect(await update(master)).toMatchObject([{ label: server.url }])
  expect(releasesIn(await run(master, 'web1', 'state.apply'))).toEqual(['r2'])
  expect(existsSync(join(mirror, 'objects/pack/tmp_pack_a'))).toBe(false)

  // As a power cut can leave it.
  writeFileSync(join(mirror, 'refs/remotes/origin/master'), '')
  site.commit(release('r3'))
  await update(master)
  expect(releasesIn(await run(master, 'web1', 'state.apply'))).toEqual(['r3'])
})

test('a remote that was never fetched fails runs and pillar, until it is there', async () => {
  const site = repository(release('r1'))
  renameSync(site.path, `${site.path}.away`)
  const { master } = await startFleet({ master: servingReleases(site.url), minions: { web1: {} } })
  for (const fun of ['state.apply', 'pillar.items', 'cp.list_master']) {
    const { status, value } = await run(master, 'web1', fun)
    expect([status, String(value)]).toEqual(['failed', expect.stringContaining('has never been fetched')])
  }
  expect((await master.run('doctor')).stdout).toMatch(/LOOK +git +\S+ has never been fetched/)
  renameSync(`${site.path}.away`, site.path)
  await update(master)
  expect(releasesIn(await run(master, 'web1', 'state.apply'))).toEqual(['r1'])

  // Damage at the remote is no reason to give up the last good copy.
  const broken = site.commit(release('r2'))
  const object = join(site.path, 'objects', broken.slice(0, 2), broken.slice(2))
  rmSync(object)
  writeFileSync(object, '')
  expect(await update(master)).toMatchObject([{ changed: false, fault: expect.stringContaining('is empty') }])
  expect(releasesIn(await run(master, 'web1', 'state.apply'))).toEqual(['r1'])
})

test('links, names, submodules and attributes in a repository lead nowhere outside it', async () => {
  const outside = scratch({ secret: 'outside' })
  const site = repository({
    'shared/map': 'beside the root',
    'salt/plain': '$Id$\r\n',
    'salt/.gitattributes': '* ident eol=lf export-ignore',
    'salt/inside': link('../shared/map'),
    'salt/folder': link('../shared'),
    'salt/absolute': link(`${outside}/secret`),
    'salt/upwards': link(`../../../../../../../../..${outside}/secret`),
    'salt/loop': link('loop'),
    'salt/self': link('.'),
    'salt/module': { mode: '160000', contents: '1'.repeat(40) },
    '.gitmodules': `[submodule "m"]\npath = salt/module\nurl = ext::touch ${outside}/ran`,
  })
  const rawTree = (entries: [string, string, string][]) =>
    site.git(
      ['hash-object', '-w', '-t', 'tree', '--literally', '--stdin'],
      Buffer.concat(entries.flatMap(([mode, name, id]) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, 'hex')])),
    )
  const branchOf = (name: string, salt: string) => {
    const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.org']
    site.git(['branch', name, site.git([...identity, 'commit-tree', '-m', name, rawTree([['40000', 'salt', salt]])])])
  }
  const blob = site.git(['rev-parse', 'master:shared/map'])
  const inner = rawTree([['100644', 'x', blob]])
  branchOf(
    'names',
    rawTree([
      ['40000', '..', inner],
      ['40000', '.GIT', inner],
      ['100644', '../y', blob],
      ['100644', 'ok', blob],
    ]),
  )
  let bomb = inner
  for (let depth = 0; depth < 12; depth++) bomb = rawTree([...'0123456789'].map((name) => ['40000', name, bomb]))
  branchOf('bomb', bomb)

  const { run: call } = localMinion({ config: gitfs(site.url, { root: 'salt' }) })
  const read = async (path: string) => (await call('cp.get_file_str', [`salt://${path}`])).plain
  expect(await read('plain')).toContain('$Id$')
  for (const path of ['inside', 'folder/map']) expect(await read(path)).toBe('beside the root')
  for (const path of ['absolute', 'upwards', 'loop']) expect(await read(path)).toMatch(/cannot be read: it is a link/)
  expect((await call('cp.list_master_dirs')).plain).toEqual(['folder'])
  expect((await call('cp.list_master', ['names'])).plain).toEqual(['ok'])
  expect((await call('cp.list_master', ['bomb'])).plain).toMatch(/more than 500000 paths/)
  expect(readdirSync(outside)).toEqual(['secret'])
})
