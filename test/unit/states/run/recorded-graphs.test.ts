import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { minionWith } from '../tree.ts'

// Random requisite graphs, with the low state and the results that Salt 3006.30 gave. Graphs on which Salt crashes, or
// which touch an intended departure from it, are not here; requisites.test.ts has those.
const graphs = readFileSync(new URL('./recorded-graphs.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))

const withFailuresSorted = (comment) =>
  comment.replace(/failed: (.*)/, (_all, names) => `failed: ${names.split(', ').sort().join(', ')}`)

test('random requisite graphs compile and run as under Salt', async () => {
  const states = Object.fromEntries(graphs.map(({ seed, sls }) => [`${seed}/a.sls`, JSON.stringify(sls)]))
  const minion = minionWith('', { states, config: { state_remember_triggers: false } })
  for (const { seed, low, ran } of graphs) {
    const compiled = await minion.run('state.show_lowstate', [`${seed}.a`])
    expect(
      compiled.plain.map(({ state, fun, __sls__, __env__, ...rest }) => rest),
      `low state of ${seed}`,
    ).toEqual(low)

    const { results } = await minion.call('state.apply', [`${seed}.a`], { concurrent: true })
    const got = results.map(({ __id__, name, result, comment, changes }) => [
      `${__id__} ${name}`,
      result,
      withFailuresSorted(comment.replaceAll(`${seed}.a.`, 'a.')),
      Object.keys(changes).length > 0,
    ])
    expect(got, `results of ${seed}`).toEqual(ran)
  }
}, 60_000)
