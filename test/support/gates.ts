import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { until } from './fleet.ts'
import { scratch } from './scratch.ts'

/** A job that each minion starts, then stays in until the test lets it out with an exit status of the test's choosing. */
export function gatedJob() {
  const folder = scratch()
  const mine = `${folder}/{{ grains.id }}`
  const script = `echo $$ >> ${mine}.started; while [ -d ${folder} ] && [ ! -s ${mine}.exit ]; do sleep 0.1; done; exit $(cat ${mine}.exit)`
  const started = () =>
    readdirSync(folder)
      .flatMap((name) => /^(.*)\.started$/.exec(name)?.[1] ?? [])
      .sort()
  const pidsOf = (id: string) =>
    readFileSync(join(folder, `${id}.started`), 'utf8')
      .split('\n')
      .filter(Boolean)
      .map(Number)
  return {
    script,
    call: ['cmd.run', script, 'template=jinja'],
    started,
    pidsOf,
    reaches: (id: string) =>
      until(`${id} to start the job`, () => existsSync(join(folder, `${id}.started`)) && pidsOf(id).length > 0),
    release: (id: string, status = 0) => writeFileSync(join(folder, `${id}.exit`), String(status)),
  }
}
