import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { expect, test } from 'vitest'
import { runJob } from '../../../bench/measure/jobs.ts'
import type { Master } from '../../../scripts/fleet/fleet.ts'
import { dumpJson } from '../../../shared/data/json/dump.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import { startFleet } from '../../support/fleet.ts'
import { repository, servingReleases, update } from '../../support/git.ts'
import { kinds, plan } from '../../support/plan.ts'
import { scratch } from '../../support/scratch.ts'
import { seeded, writersOf } from './sites.ts'

const SEED = Number(process.env.PLAN_SEED ?? 1)
const COMMITS = Number(process.env.PLAN_COMMITS ?? 12)
const ROLES = { web1: 'web', web2: 'web', db1: 'db' }
const IDS = Object.keys(ROLES)

async function resultsOf(master: Master, fun: string) {
  const outcomes = await runJob(master.client, { minions: IDS, fun })
  return new Map(outcomes.map(({ minion, payload }) => [minion, JSON.parse(dumpJson(fromPayload(payload)))]))
}

/** What each real minion compiles and writes under the deployed commit, or undefined for one that fails. */
async function observe(master: Master) {
  const [lowstates, reports] = await Promise.all(
    ['state.show_lowstate', 'state.apply'].map((fun) => resultsOf(master, fun)),
  )
  return new Map(
    IDS.map((id) => {
      const results = Object.values(reports.get(id)).sort((a, b) => a.__run_num__ - b.__run_num__)
      if (results.some(({ result }) => result !== true)) return [id, undefined]
      const lows = new Map(lowstates.get(id).map(({ order: _, ...low }) => [low.__id__, low]))
      const files = [...lows.values()].filter(({ state }) => state === 'file')
      const fired = results.filter(
        ({ __id__, changes }) => lows.get(__id__).onchanges && Object.keys(changes).length > 0,
      )
      const texts = new Map(files.map(({ __id__, name }) => [__id__, readFileSync(name, 'utf8')]))
      return [id, { lows, texts, order: results.map(({ __id__ }) => __id__), fired: fired.map(({ __id__ }) => __id__) }]
    }),
  )
}

function patched(text: string, diff: string): string {
  const lines = text.split('\n')
  for (const hunk of diff.split(/^(?=@@)/m).reverse()) {
    const [head, ...body] = hunk.slice(0, -1).split('\n')
    const [start, count] = /-(\d+),(\d+)/.exec(head).slice(1).map(Number)
    const kept = body.filter((line) => /^[ +]/.test(line)).map((line) => line.slice(1))
    lines.splice(Math.max(start - 1, 0), count, ...kept)
  }
  return lines.join('\n')
}

/** Checks one minion's part of a plan against what it really did. Gives the kind that it must have. */
function checkMinion(states, before, after, isFirstOfGroup: boolean, isNextCommit: boolean): string {
  const told = new Map(states.map((state) => [state.id, state]))
  let differs = false
  for (const id of new Set([...before.lows.keys(), ...after.lows.keys()])) {
    const [old, current] = [before.lows.get(id), after.lows.get(id)]
    const names = Object.keys({ ...old, ...current }).filter((name) => !isDeepStrictEqual(old?.[name], current?.[name]))
    const hasNewText = before.texts.get(id) !== after.texts.get(id)
    const state = told.get(id)
    if (names.length === 0 && !hasNewText) {
      if (state !== undefined) expect(state.change === 'triggered' || state.moved, id).toBe(true)
      expect([state?.arguments, state?.files], id).toEqual([undefined, undefined])
      continue
    }
    differs = true
    expect(state?.change, id).toBe(old === undefined ? 'added' : current === undefined ? 'removed' : 'changed')
    if (current === undefined) continue
    expect(state.name).toBe(current.name)
    if (old !== undefined) {
      const shown = names.filter((name) => name !== 'contents' || !hasNewText)
      expect(state.arguments ?? {}, id).toEqual(
        Object.fromEntries(shown.map((name) => [name, { old: old[name], new: current[name] }])),
      )
    }
    expect(state.files !== undefined, id).toBe(hasNewText)
    if (hasNewText && isFirstOfGroup)
      expect(patched(before.texts.get(id) ?? '', state.files[0].diff)).toBe(after.texts.get(id))
  }
  const common = (one, other) => one.order.filter((id) => other.lows.has(id))
  const isReordered = !isDeepStrictEqual(common(before, after), common(after, before))
  expect(states.some(({ moved }) => moved)).toBe(isReordered)
  // A file that an earlier commit left behind may already hold what an added state wants.
  const reacting = states.filter(({ reaction }) => reaction).map(({ id }) => id)
  if (isNextCommit && states.some(({ change }) => change === 'added'))
    expect(reacting).toEqual(expect.arrayContaining(after.fired))
  else if (isNextCommit) expect(reacting).toEqual(after.fired)
  return differs || isReordered ? 'changed' : 'unchanged'
}

test(`a plan is the difference between what real minions compile and write (seed ${SEED})`, {
  timeout: 3_600_000,
}, async () => {
  const random = seeded(SEED)
  const writers = Object.entries(writersOf(random))
  const site = repository(Object.fromEntries(writers.map(([path, write]) => [path, write()])))
  const hosts = scratch()
  const minions = Object.fromEntries(IDS.map((id) => [id, { grains: { role: ROLES[id], root: join(hosts, id) } }]))
  const { master } = await startFleet({ master: servingReleases(site.url), minions })
  const history = [{ commit: site.first, seen: await update(master).then(() => observe(master)) }]
  const met = new Set<string>()

  while (history.length <= COMMITS) {
    const rewritten = writers.filter(() => random() < 0.15).map(([path, write]) => [path, write()])
    // Errors are kept rare, since a minion that has one shows nothing else. This makes sure of one.
    if (history.length === COMMITS)
      rewritten.push(['pillar/more.sls', '{{ 1 / 0 }}'], ['pillar/top.sls', "base: {'*': [shared], db1: [more]}"])
    const commit = site.commit({ ...Object.fromEntries(rewritten), ...(random() < 0.2 && { 'salt/files/db': null }) })
    await update(master)
    const last = history.at(-1)
    const now = { commit, seen: await observe(master) }
    for (const from of new Set([last, history[Math.floor(random() * history.length)]])) {
      const result = await plan(master, { from: from.commit, to: commit })
      const expected = {}
      for (const id of IDS.toSorted()) {
        const [before, after] = [from.seen.get(id), now.seen.get(id)]
        const group = result.changed.find(({ minions }) => minions.includes(id))
        // Where one state fails under the old commit, the minion shows too little to compare with.
        const told = Object.entries(kinds(result)).find(([, ids]) => ids.includes(id))[0]
        const kind =
          before === undefined
            ? told
            : after === undefined
              ? 'broken'
              : checkMinion(group?.states ?? [], before, after, group?.minions[0] === id, from === last)
        if (before === undefined) expect(after === undefined ? told : 'changed', id).toBe(told)
        expected[kind] = [...(expected[kind] ?? []), id]
        met.add(kind)
        for (const { change } of group?.states ?? []) met.add(`a state is ${change}`)
      }
      expect(kinds(result), `from ${from.commit} to ${commit}`).toEqual(expected)
      if (IDS.some((id) => from.seen.get(id) && !now.seen.get(id))) expect(result.status).toBe(1)
      if (IDS.every((id) => now.seen.get(id))) expect(result.status).toBe(0)
    }
    history.push(now)
  }
  const states = ['added', 'removed', 'changed', 'triggered'].map((change) => `a state is ${change}`)
  if (SEED === 1) expect([...met].sort()).toEqual([...states, 'broken', 'changed', 'unchanged'].sort())
})
