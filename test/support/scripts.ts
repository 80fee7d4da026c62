import { execFileSync } from 'node:child_process'
import { dirname } from 'node:path'
import { entryPoint } from '../../shared/system/process/entry-point.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'

let pythonPath: string | undefined

/** The environment that the manual gives a script. */
export function scriptEnvironment(configDir = '') {
  pythonPath ??= execFileSync(process.execPath, [entryPoint('brine-run'), '--python-path'], { encoding: 'utf8' }).trim()
  return {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    PYTHONPATH: pythonPath,
    PYTHONDONTWRITEBYTECODE: '1',
    BRINE_CONFIG_DIR: configDir,
  }
}

export async function runScript(argv: [string, ...string[]], configDir?: string) {
  const { status, stdout, stderr } = await runProgram(argv, { env: scriptEnvironment(configDir) })
  return { status, stdout: stdout.toString(), stderr: stderr.toString() }
}

/** Runs some Python as a stand-alone script, and gives what its `result` holds at the end. */
export async function resultOfScript(source: string, configDir: string, python = 'python3') {
  const { status, stdout, stderr } = await runScript(
    [python, '-c', `${source}\nimport json\nprint(json.dumps(result))`],
    configDir,
  )
  if (status !== 0) throw new Error(stderr)
  return JSON.parse(stdout)
}
