// Runs inside a throwaway system, and applies a state for each line of its input. Every run starts afresh, as a job
// does. It exists because the contract takes four runs for each case, and starting Node is most of what a run costs.
import { writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { callLocally } from '../../../minion/call/call.ts'
import { loadMinionConfig } from '../../../minion/config/load-minion-config.ts'
import { dumpJson } from '../../../shared/data/json/dump.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'

for await (const line of createInterface(process.stdin)) {
  const { sls, test } = JSON.parse(line)
  writeFileSync('/srv/salt/subject.sls', sls)
  const { config } = await loadMinionConfig('/etc/brine', new Dict())
  const call = { fun: 'state.apply', positional: ['subject'], named: Dict.of({ test }) }
  console.log(dumpJson((await callLocally(call, config, silentLogger)).value))
}
