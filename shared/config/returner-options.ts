import { defaulted, type Params } from '../data/params/params.ts'
import { flag, oneOrMore, text } from '../data/params/types.ts'

/** Each returner also has options of its own, such as `returner.pgjsonb.host`. */
export const RETURNER_OPTIONS = {
  master_job_cache: defaulted(
    text,
    'local_cache',
    "A returner that is given every job and result, such as `pgjsonb`. The master's own history is kept all the same.",
  ),
  event_return: defaulted(oneOrMore(text), [], 'Returners that are given every event.'),
  event_return_whitelist: defaulted(
    oneOrMore(text),
    [],
    'If set, only events whose tag matches one of these wildcards.',
  ),
  event_return_blacklist: defaulted(oneOrMore(text), [], 'No event whose tag matches one of these.'),
  archive_jobs: defaulted(
    flag,
    false,
    'With `master_job_cache: pgjsonb`, move rows older than `keep_jobs_seconds` to archive tables rather than delete them.',
  ),
} satisfies Params
