const KB = 1024
const MB = 1024 * KB

/** ZeroMQ drops the connection of a peer that sends a larger frame, so a minion checks before it sends. */
export const MAX_REQUEST_BYTES = 4 * MB
/** Before sign-in, and for the header of any request. */
export const MAX_HANDSHAKE_BYTES = 2 * KB
export const MAX_GRAINS_BYTES = 1 * MB
export const MAX_ARGUMENT_BYTES = 2 * MB

/** A result as it travels and is stored, which is compressed. */
export const MAX_PAYLOAD_BYTES = 64 * MB
export const MAX_RESULT_BYTES = 512 * MB

/** Files and reports travel in pieces of this size, so that on a slow link heartbeats still get through between them. */
export const CHUNK_BYTES = 512 * KB
export const MAX_FILES_PER_REQUEST = 256

export const MAX_EVENT_BYTES = 1 * MB
export const MAX_TAG_LENGTH = 1024
export const MAX_PROGRESS_LENGTH = 64 * KB
export const MAX_MINE_ENTRY_BYTES = 1 * MB
export const MAX_MINE_ENTRIES = 256
