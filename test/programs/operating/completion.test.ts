import { execFile } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import { startFleet } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

const SHELLS = {
  bash: (line: string) => [
    '-c',
    `source ${resolve('packaging/completions/brine.bash')}; COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _brine; printf '%s\\n' "\${COMPREPLY[@]}"`,
  ],
  // Through the function that zsh calls for a bash completion, with `compadd` printing what it is offered.
  zsh: (line: string) => [
    '-fc',
    `autoload -U compinit; compinit -u -D; source ${resolve('packaging/completions/brine.zsh')}
     words=(${line}); CURRENT=$#words; compset() { return 1 }; compadd() { print -l -- $matches; matches=() }; _default() { }
     eval $_comps[$words[1]]; true`,
  ],
}

test.each(['bash', 'zsh'] as const)('%s completes flags, minions, functions and runners', async (shell) => {
  const { master, minion } = await startFleet()
  await Promise.all(['web1', 'db1', 'web$(id)'].map((id) => minion(id).call('test.ping')))
  const bin = scratch()
  for (const name of ['brine', 'brine-call', 'brine-key', 'brine-run']) symlinkSync(entryPoint(name), join(bin, name))
  const env = {
    PATH: `${bin}:${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: bin,
    BRINE_CONFIG_DIR: minion('web1').folder,
  }
  const offered = async (line: string) =>
    (await promisify(execFile)(shell, SHELLS[shell](line), { env })).stdout.split('\n').filter(Boolean)

  expect(await offered('brine --batch-w')).toEqual(['--batch-wait'])
  expect(await offered(`brine -c ${master.folder} -t 5 we`)).toEqual(['web1'])
  expect(await offered('brine web1 state.highs')).toEqual(['state.highstate'])
  expect(await offered('brine-run jobs.att')).toEqual(['jobs.attach'])
})
