// shared/base/errors names this type. The console is checked without Node's, so that it cannot come to use them.
declare namespace NodeJS {
  interface ErrnoException extends Error {
    code?: string
    errno?: number
    syscall?: string
  }
}
