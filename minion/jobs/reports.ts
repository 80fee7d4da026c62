import { describeError } from '../../shared/base/errors/brine-error.ts'
import type { Result } from '../../shared/protocol/job.ts'
import { CHUNK_BYTES } from '../../shared/protocol/limits.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { resultPayload, toPayload } from '../../shared/protocol/payload.ts'
import type { Channel, RequestOptions } from '../link/channel.ts'

type Subject = Pick<Report, 'jid' | 'origin' | 'call'>

export function reportOf(subject: Subject, result: Result): Report {
  const report = bareReportOf(subject, result)
  if (!subject.call?.fun.startsWith('state.')) return report
  return { ownHighstate: result.ownHighstate, endedAt: Date.now(), ...report }
}

function bareReportOf(subject: Subject, result: Result): Report {
  const { retcode } = result
  try {
    // The spread comes last, here and below: V8 is twenty times slower to add fields after one.
    return { status: retcode === 0 ? 'succeeded' : 'failed', retcode, payload: resultPayload(result), ...subject }
  } catch (error) {
    const payload = toPayload(`ERROR: the job ran, but its result cannot be sent: ${describeError(error)}`)
    return { status: 'failed', retcode: retcode || 1, ownHighstate: false, payload, ...subject }
  }
}

export function interruptedReport(jid: string, reason: string): Report {
  return {
    jid,
    origin: 'master',
    status: 'interrupted',
    retcode: 1,
    payload: toPayload(`The job was interrupted: ${reason}.`),
  }
}

/** Resolves once the master has the report on disk, to its store's generation. After a new session it asks for the pieces from the start. */
export async function upload(channel: Channel, report: Report, options?: RequestOptions): Promise<string> {
  const size = report.payload.length
  for (let offset = 0; ; ) {
    const payload = report.payload.subarray(offset, offset + CHUNK_BYTES)
    const sentAt = report.endedAt && Date.now()
    const { received, generation } = await channel.request(
      'report',
      { offset, size, sentAt, ...report, payload },
      options,
    )
    if (received >= size) return generation
    offset = received
  }
}
