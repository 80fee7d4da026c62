// At these sizes, and beside other tests, the figures mean nothing. So only their presence is checked.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import type { Comparison } from '../../../bench/compare/report.ts'
import { ROW_NAMES } from '../../../bench/compare/rows.ts'
import { bench, TIMEOUT_MS } from '../../support/bench.ts'
import { scratch } from '../../support/scratch.ts'

test(
  'with no peer installed, the comparison measures Brine and says what it left out',
  async () => {
    const folder = scratch({ 'page.md': 'Before\n<!-- bench -->\nstale\n<!-- /bench -->\nAfter\n' })
    const [page, json] = [join(folder, 'page.md'), join(folder, 'readings.json')]
    const peers = ['--salt=', '--ansible=', '--formula=', '--trees=']
    const sizes = ['--minions=1', '--simulated=5', '--runs=1', '--rest=0.1']
    const { output } = await bench('compare', ...peers, ...sizes, `--markdown=${page}`, `--json=${json}`)

    expect(output).toMatch(/Salt is not measured.*Ansible is not measured.*The formula is not measured/s)
    expect(output).toMatch(/^Ping of 5 simulated minions +[\d.,]+ ms +bare ZeroMQ +[\d.,]+ ms/m)
    expect(readFileSync(page, 'utf8')).toMatch(/^Before\n<!-- bench -->\n\| Work .*not measured.*bench -->\nAfter\n$/s)
    const comparisons: Comparison[] = JSON.parse(readFileSync(json, 'utf8')).comparisons
    const needPeers = ['formula', 'formulas', 'formulas-edit', 'stock', 'stock-cpu']
    expect(new Set(comparisons.map(({ row }) => row))).toEqual(
      new Set(ROW_NAMES.filter((row) => !needPeers.includes(row))),
    )
    expect(comparisons.filter(({ holds }) => holds !== undefined).map(({ row }) => row)).toEqual(['crowd'])
  },
  TIMEOUT_MS,
)

test('a folder that does not hold the peer is refused before anything is measured', async () => {
  const { status, output } = await bench('compare', `--salt=${scratch()}`)
  expect([status, output]).toEqual([
    1,
    expect.stringMatching(/^bench: .* is not a virtual environment with salt in it/),
  ])
})

test(
  'the growth benchmark runs to its end, and draws its plot',
  async () => {
    const picture = join(scratch(), 'plot.svg')
    const { output } = await bench('growth', '--shrink=1000', `--plot=${picture}`)
    expect(output.match(/(flat|linear): (holds|missed)$/gm), output).toHaveLength(24)
    expect(output).toMatch(/^The share of a core that an idle master with 5 minions uses: [\d.]+%/m)
    expect(readFileSync(picture, 'utf8').match(/<circle cx="\d+" cy="\d+"/g)).toHaveLength(15)
  },
  TIMEOUT_MS,
)
