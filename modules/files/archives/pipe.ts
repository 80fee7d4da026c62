interface Pipe {
  readonly readable: ReadableStream<Uint8Array>
  readonly writable: WritableStream<Uint8Array>
  /** Makes the reader throw. */
  fail(error: unknown): void
}

/** Joins zip.js, which writes to a stream, to a reader that must learn if the writing fails. */
export function failablePipe(): Pipe {
  let fail: Pipe['fail'] = () => {}
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start(controller) {
      fail = (error) => controller.error(error)
    },
  })
  return { readable, writable, fail }
}
