import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { freePortPair } from '../fleet/ports.ts'
import { until } from '../fleet/processes.ts'
import { PROJECT } from './product.ts'
import { run } from './run.ts'

const SCRIPT = "import salt.client as c; print(c.LocalClient().cmd('*', 'test.ping'), c.Caller().cmd('snake.hiss'))"

/**
 * With the commands that `path` leads to and nothing of the checkout's: starts a master, joins a minion, and applies the
 * example tree, and runs a Python module and a script. Throws unless all of that works, with no complaint from Node.
 */
export async function runMainJob(path: string, folder: string): Promise<void> {
  await configure(folder)
  const env = { PATH: path, BRINE_CONFIG_DIR: folder }
  const shell = (script: string): Promise<string> => run(['sh', '-ec', script], { cwd: folder, env })
  const stops: (() => Promise<unknown>)[] = []
  async function start(command: string, ready: RegExp): Promise<void> {
    const daemon = spawn(command, ['-l', 'info'], { cwd: folder, env, stdio: ['ignore', 'ignore', 'pipe'] })
    let log = ''
    daemon.stderr.on('data', (text) => {
      log += text
    })
    const closed = once(daemon, 'close')
    stops.push(() => (daemon.kill() ? closed : Promise.resolve()))
    await until(`${command} to start`, () => {
      if (daemon.exitCode !== null) throw new BrineError('failed', `${command} ended:\n${log}`)
      return ready.test(log)
    })
  }

  try {
    await start('brine-master', /listening on/)
    await shell('brine-key --join web1 | sh')
    await start('brine-minion', /signed in/)
    const results = await shell("brine '*' state.apply; brine '*' state.apply; brine '*' snake.hiss")
    const motd = readFileSync(join(folder, 'managed/etc/motd'), 'utf8')
    if (!/changed=\d.*^Succeeded: \d+$.*sss web1/ms.test(results) || !motd.includes('web1'))
      throw new BrineError('failed', `the job did not do its work:\n${results}`)
    const heard = await shell(`PYTHONPATH=$(brine --python-path) python3 -B -c "${SCRIPT}"`)
    if (heard !== "{'web1': True} sss web1") throw new BrineError('failed', `a script printed:\n${heard}`)
    const noise = await shell("(brine-call state.apply; brine '*' test.ping; brine-run jobs.list_jobs) 2>&1 >/dev/null")
    if (noise !== '') throw new BrineError('failed', `commands that succeeded wrote to standard error:\n${noise}`)
  } finally {
    await Promise.all(stops.map((stop) => stop()))
  }
}

async function configure(folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true })
  cpSync(join(PROJECT, 'examples/quickstart'), folder, { recursive: true })
  writeFileSync(join(folder, 'states/_modules/snake.py'), "def hiss():\n    return 'sss ' + __grains__['id']\n")
  const port = await freePortPair()
  const master = {
    interface: '127.0.0.1',
    ret_port: port,
    publish_port: port - 1,
    file_roots: { base: [join(folder, 'states')] },
    pillar_roots: { base: [join(folder, 'pillar')] },
  }
  const minion = { grains: { role: 'web', prefix: join(folder, 'managed') } }
  for (const [role, settings] of Object.entries({ master, minion }))
    writeFileSync(join(folder, role), JSON.stringify({ root_dir: folder, ...settings }), { mode: 0o600 })
}
