import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { commitsOfPayload } from '../../shared/protocol/payload.ts'
import { scratch } from './scratch.ts'

/** Contents, or null to delete, or an entry with one of git's modes. */
export type Changes = Record<string, string | Uint8Array | null | { mode: string; contents: string }>

export const link = (target: string) => ({ mode: '120000', contents: target })

/** A bare repository, whose `master` has `files`. */
export function repository(files?: Changes, folder = scratch()) {
  const path = join(folder, 'site.git')
  const git = (args: string[], input?: string | Uint8Array) =>
    execFileSync('git', ['--git-dir', path, ...args], { input, encoding: 'utf8' }).trim()
  git(['init', '--quiet', '--bare', '--initial-branch=master'])
  let count = 0

  /** Moves `branch` to a new commit on top of `from`, and gives its id. With `from` null, it has no parent. */
  function commit(changes: Changes, branch = 'master', from: string | null = branch): string {
    const parts: (string | Uint8Array)[] = [
      `commit refs/heads/${branch}\nmark :1\ncommitter Test <test@example.org> ${1_700_000_000 + count++} +0000\ndata 0\n`,
      from === null ? '' : `from ${git(['rev-parse', from])}\n`,
    ]
    for (const [name, change] of Object.entries(changes)) {
      const { mode, contents } = change?.mode ? change : { mode: '100644', contents: change }
      if (change === null) parts.push(`D ${name}\n`)
      else if (mode === '160000') parts.push(`M ${mode} ${contents} ${name}\n`)
      else parts.push(`M ${mode} inline ${name}\ndata ${Buffer.byteLength(contents)}\n`, contents, '\n')
    }
    return git(
      ['fast-import', '--quiet', '--force'],
      Buffer.concat([...parts, 'get-mark :1\n'].map((part) => Buffer.from(part))),
    )
  }

  const first = files && commit(files, 'master', null)
  return { folder, path, url: `file://${path}`, git, commit, first }
}

/** States and pillar in one repository, and a run that says which release of each it had. */
export function release(name: string): Changes {
  return {
    'salt/top.sls': "base: {'*': [site]}",
    'salt/site.sls': `
gate: {cmd.run: [name: '{{ pillar.get("gate", "true") }}']}
seen: {module.run: [cp.get_file_str: ['salt://version']]}
said: {test.nop: [name: 'states=${name} pillar={{ pillar.release }}']}`,
    'salt/version': `file=${name}`,
    'pillar/top.sls': "base: {'*': [release]}",
    'pillar/release.sls': `release: ${name}`,
  }
}

/** The options for a repository of such releases. It is fetched only when a test asks. */
export function servingReleases(url: string) {
  return {
    fileserver_backend: ['gitfs'],
    gitfs_remotes: [url],
    gitfs_root: 'salt',
    gitfs_update_interval: 3600,
    git_pillar_update_interval: 3600,
    ext_pillar: [{ git: [{ [`master ${url}`]: [{ root: 'pillar' }] }] }],
  }
}

/** The releases that a result's states, pillar and file came from, each once. All three must be there. */
export function releasesIn(result: unknown): string[] {
  const found = [...JSON.stringify(result).matchAll(/\b(states|pillar|file)=(r\d)/g)]
  if (new Set(found.map(([, kind]) => kind)).size < 3) throw new Error(`not a whole run: ${JSON.stringify(result)}`)
  return [...new Set(found.map(([, , name]) => name))].sort()
}

/** What each minion's report of a job records. */
export async function commitsOfJob(master: Master, jid: string) {
  const all = []
  for await (const page of master.client.stream('follow', { jid })) all.push(...page)
  return all.map(({ payload }) =>
    commitsOfPayload(payload)
      .map(({ tree, commit }) => `${tree} ${commit}`)
      .sort(),
  )
}

export async function update(master: Master) {
  return (await master.client.ask('updateGit', {})).remotes
}
