// Runs the scripts of the example workflow as a runner would. Only `gh` is a stand-in, which keeps what it would post.
import { chmodSync, existsSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { run } from '../../../scripts/package/run.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import { apiSettings, Client } from '../../support/api.ts'
import { startFleet } from '../../support/fleet.ts'
import { repository, servingReleases, update } from '../../support/git.ts'
import { scratch } from '../../support/scratch.ts'

const WORKFLOW = 'examples/ci/github-workflow.yml'
const { jobs } = parse(readFileSync(WORKFLOW, 'utf8'))

const SITE = {
  'salt/top.sls': "base: {'*': [web]}",
  'salt/web.sls': "conf: {file.managed: [{name: /etc/web.conf}, {source: 'salt://web.conf'}, {template: jinja}]}\n",
  'salt/web.conf': 'port {{ pillar.port }}\n',
  'pillar/top.sls': "base: {'*': [site]}",
  'pillar/site.sls': 'port: 80',
}

/** `values` are those of the expressions in the steps' `env`. Stops at the first step that fails. */
async function runSteps(steps, cwd: string, values = {}) {
  const temp = scratch({ 'bin/gh': '#!/bin/sh\necho "$1 $2 $3 $4 $5" | cat - "$7" >"$RUNNER_TEMP/posted"\n' })
  chmodSync(join(temp, 'bin/gh'), 0o755)
  const PATH = `${temp}/bin:${dirname(process.execPath)}:${process.env.PATH}`
  let [log, failed] = ['', undefined]
  for (const step of steps.filter((each) => each.run !== undefined)) {
    const own = Object.entries(step.env ?? {}).map(([name, expression]) => [name, values[expression.slice(4, -3)]])
    const env = { PATH, RUNNER_TEMP: temp, GITHUB_REPOSITORY: 'acme/site', ...Object.fromEntries(own) }
    const { status, stdout, stderr } = await runProgram(['bash', '--norc', '-eo', 'pipefail', '-c', step.run], {
      cwd,
      env,
    })
    log += `${stdout}${stderr}`
    if (status !== 0) {
      failed = step.name
      break
    }
  }
  const posted = join(temp, 'posted')
  return { failed, log, posted: existsSync(posted) ? readFileSync(posted, 'utf8') : undefined }
}

test('actionlint and ShellCheck pass it, no script holds an expression, and the lint has no secret', async () => {
  // actionlint leaves the scripts unchecked if it finds no ShellCheck.
  await run(['shellcheck', '--version'])
  expect(await run(['actionlint', WORKFLOW])).toBe('')
  const scripts = Object.values(jobs).flatMap(({ steps }) => steps.flatMap((step) => step.run ?? []))
  expect(scripts.join('\n')).not.toMatch(/\$\{\{/)
  expect(JSON.stringify(jobs.lint)).not.toMatch(/secrets\.|write/)
})

test('the lint passes a sound tree, and fails on a fault with its place', async () => {
  function lint(files) {
    const workspace = scratch(Object.fromEntries(Object.entries(files).map(([path, text]) => [`site/${path}`, text])))
    symlinkSync(resolve('.'), join(workspace, 'brine'))
    return runSteps([jobs.lint.steps.at(-1)], workspace)
  }
  const [sound, faulty] = await Promise.all([lint(SITE), lint({ ...SITE, 'salt/db.sls': 'db: pkg.instaled\n' })])
  expect(sound.failed, sound.log).toBeUndefined()
  expect(faulty).toMatchObject({ failed: 'Lint', log: expect.stringMatching(/db\.sls:1: .*pkg\.instaled/) })
})

test("the plan of a branch's own commits is posted, and its text goes nowhere else", async () => {
  const site = repository(SITE)
  const settings = await apiSettings({ ci: [{ '@runner': ['state.plan'] }] }, servingReleases(site.url))
  const { master } = await startFleet({ master: settings, minions: { web1: {} } })
  await update(master)
  const { url, token } = await Client.of('ci', master, settings.api_port)
  const base = site.commit({ 'pillar/site.sls': 'port: 443' })
  const workspace = scratch()
  await run(['git', 'clone', '--quiet', site.url, workspace])

  async function pullRequest(changes, more = {}) {
    const head = site.commit(changes, 'proposal', site.first)
    await run(['git', 'fetch', '--quiet'], { cwd: workspace })
    return runSteps(jobs.plan.steps, workspace, {
      'vars.BRINE_URL': url,
      'secrets.BRINE_TOKEN': token,
      'github.event.pull_request.base.sha': base,
      'github.event.pull_request.head.sha': head,
      'github.event.pull_request.number': '7',
      ...more,
    })
  }

  const line = '::error::$(touch made) `touch made` @everyone'
  const changed = await pullRequest({ 'salt/web.conf': `${SITE['salt/web.conf']}${line}\n` })
  expect(changed).toMatchObject({
    failed: undefined,
    log: expect.stringMatching(/^Asking .* from=\w+ to=\w+\ntrue\n$/),
  })
  expect(changed.posted).toMatch(/^pr comment 7 --repo acme\/site\n### Plan from .*1 changed/s)
  expect(changed.posted).toContain(` port 80\n+${line}\n\`\`\``)
  expect(existsSync(join(workspace, 'made'))).toBe(false)

  expect(await pullRequest({ 'salt/web.sls': '{{' })).toMatchObject({
    failed: 'Fail if a minion no longer compiles',
    posted: expect.stringContaining('1 no longer compiling'),
  })
  expect(await pullRequest({}, { 'secrets.BRINE_TOKEN': 'wrong' })).toMatchObject({ failed: 'Plan', posted: undefined })

  await run(
    ['git', '-c', 'user.name=T', '-c', 'user.email=t@example.org', 'commit', '--allow-empty', '-m', 'unpushed'],
    { cwd: workspace },
  )
  const unpushed = await run(['git', 'rev-parse', 'HEAD'], { cwd: workspace })
  const unknown = await pullRequest({}, { 'github.event.pull_request.head.sha': unpushed })
  expect(unknown).toMatchObject({ failed: 'Plan', log: expect.stringContaining('404'), posted: undefined })
})
