import type { Answer, Body, RequestType } from '../../shared/protocol/messages.ts'

export interface RequestOptions {
  /** Keep trying until there is an answer, rather than `request_channel_tries` times. */
  readonly persist?: boolean
  readonly signal?: AbortSignal
}

/** A way to ask the master: a link of one's own, or the daemon's. */
export interface Channel {
  request<T extends RequestType>(type: T, body: Body<T>, options?: RequestOptions): Promise<Answer<T>>
}
