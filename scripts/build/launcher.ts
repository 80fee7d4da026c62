#!/usr/bin/env node
// Runs a bundle with the bytecode that the build recorded for it, which saves a command a third of its time or more.
// V8 ignores bytecode from another version of itself, and compiles as usual.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { Script } from 'node:vm'

declare const PROGRAM: string
declare const BUNDLE: string

const filename = `${__dirname}/code/${BUNDLE}.js`
// A bundle is ASCII, and read this way it stays out of V8's heap.
const source = readFileSync(filename, 'latin1')
// V8 tells sources apart only by their length, so a cache is named for the hash that ends its bundle.
const hash = source.slice(-16)
const cache = `${__dirname}/code/${BUNDLE}-${hash}.cache`
const script = new Script(source, { filename, cachedData: existsSync(cache) ? readFileSync(cache) : undefined })

if (process.env.BRINE_RECORD_CODE_CACHE === BUNDLE) {
  // A cache is good only under the flags that it was written with, and it is read before a program can set any.
  require('node:v8').setFlagsFromString = () => {}
  process.on('exit', () => {
    writeFileSync(`${cache}.${process.pid}`, script.createCachedData())
    renameSync(`${cache}.${process.pid}`, cache)
  })
}

script.runInThisContext()(PROGRAM, require, __filename, __dirname, pathToFileURL(__filename).href, hash)
