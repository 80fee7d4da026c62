import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { required } from '../../shared/data/params/params.ts'
import { mapOf, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'
import { type Beacon, poll } from './beacon.ts'

const JOURNALCTL_TIMEOUT_MS = 60_000
/** A burst is read in several pages. */
const PAGE = 1000
/** Those that Python's binding gives as numbers. */
const NUMBERS =
  /^(PRIORITY|ERRNO|CODE_LINE|SYSLOG_(FACILITY|PID)|_[PUG]ID|_AUDIT_(SESSION|LOGINUID)|_SYSTEMD_OWNER_UID)$/

/** A field that is not text is a list of bytes, one that is repeated a list of values, and one that is too long null. */
type JournalEntry = Readonly<Record<string, string | readonly unknown[] | null>>

/** Fires for each new entry of systemd's journal that has all the fields of one of `services`. */
export const journald: Beacon = async (run) => {
  const params = { services: required(mapOf(mapOf(text)), 'For each name, the fields that an entry must have.') }
  const { services } = bind({ name: 'the journald beacon', params }, [], run.settings)
  const groups = Array.from(services.values(), (fields) => Array.from(fields, ([name, value]) => `${name}=${value}`))
  // journalctl does the searching, unless some service wants every entry.
  const matches = groups.some(({ length }) => length === 0) ? [] : groups.flatMap((group) => ['+', ...group]).slice(1)
  if (groups.length === 0) return
  let cursor = (await read(['--lines=1']))?.[0]?.__CURSOR

  async function readPage(): Promise<boolean> {
    // With matches, the --after-cursor of older releases skips an entry. A page needs a place to start from.
    const start = cursor === undefined ? [] : [`--cursor=${cursor}`, `--lines=${PAGE}`]
    const page = (await read([...start, '--', ...matches])) ?? []
    for (const entry of page.filter(({ __CURSOR }) => __CURSOR !== cursor)) {
      for (const [name, fields] of services)
        if ([...fields].every(([field, value]) => [entry[field]].flat().includes(value))) run.emit(name, dataOf(entry))
    }
    cursor = page.at(-1)?.__CURSOR ?? cursor
    return page.length >= PAGE
  }
  await poll(run, async () => {
    for (let more = true; more && !run.signal.aborted; ) more = await readPage()
  })
}

/** Undefined if journalctl took too long. */
async function read(words: readonly string[]): Promise<JournalEntry[] | undefined> {
  const { status, stdout, stderr, timedOut } = await runProgram(['journalctl', '--quiet', '--output=json', ...words], {
    timeoutMs: JOURNALCTL_TIMEOUT_MS,
  })
  if (timedOut) return undefined
  if (status !== 0) throw new BrineError('failed', `journalctl failed: ${String(stderr).trim()}`)
  return String(stdout)
    .split('\n')
    .flatMap((line) => (line === '' ? [] : [JSON.parse(line) as JournalEntry]))
}

function dataOf(entry: JournalEntry): Dict {
  function readField(name: string, field: unknown): Value {
    if (typeof field === 'string') return NUMBERS.test(name) && /^\d{1,15}$/.test(field) ? Number(field) : field
    if (!Array.isArray(field)) return null
    return typeof field[0] === 'number' ? Buffer.from(field).toString() : field.map((each) => readField(name, each))
  }
  return new Dict(Object.entries(entry).map(([name, field]) => [name, readField(name, field)]))
}
