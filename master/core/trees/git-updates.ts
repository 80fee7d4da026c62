import { Notifier } from '../../../shared/base/async/wait.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { FetchResult } from '../peer-messages.ts'
import type { Peers } from '../peers.ts'
import type { GitMirrors } from './git-mirrors.ts'

/** A fetch that makes progress has no time limit, but the wait for another master's needs one. */
const MAX_WAIT_MS = 600_000
const RECHECK_MS = 250

interface Round {
  readonly mirrors: readonly string[] | undefined
  readonly answers: Map<string, readonly FetchResult[]>
}

/** Has every master of the cluster fetch. */
export class GitUpdates {
  readonly #live = new Set<string>()
  readonly #rounds = new Map<number, Round>()
  readonly #progress = new Notifier()
  #lastTicket = 0

  constructor(
    private readonly mirrors: GitMirrors,
    private readonly peers: Peers,
  ) {
    peers.on('met', (_nothing, peer) => {
      this.#live.add(peer)
      // It may have missed the request, or this master its answer.
      for (const [ticket, round] of this.#rounds) peers.send('gitFetch', { ticket, mirrors: round.mirrors })
    })
    peers.on('gone', (_how, peer) => void this.#live.delete(peer))
    // The fetch is not returned, because that would hold up all other messages.
    peers.on('gitFetch', ({ ticket, mirrors: wanted }, to) => {
      void mirrors.update(wanted).then((results) => {
        if (ticket !== undefined) peers.send('gitFetched', { to, ticket, results })
      })
    })
    peers.on('gitFetched', ({ to, ticket, results }, peer) => {
      if (to === peers.self) this.#rounds.get(ticket)?.answers.set(peer, results)
      this.#progress.notify()
    })
  }

  /** Resolves once each live master serves what the remotes had at the call, or has said why it cannot. */
  async everywhere(mirrors: readonly string[] | undefined, signal: AbortSignal): Promise<FetchResult[]> {
    const ticket = ++this.#lastTicket
    const answers: Round['answers'] = new Map()
    this.#rounds.set(ticket, { mirrors, answers })
    try {
      this.peers.send('gitFetch', { ticket, mirrors })
      const own = await this.mirrors.update(mirrors)
      await this.peers.sync()
      const deadline = performance.now() + MAX_WAIT_MS
      while (!this.peers.areAllKnown || [...this.#live].some((peer) => !answers.has(peer))) {
        if (signal.aborted || performance.now() > deadline)
          throw new BrineError('unavailable', 'another master has not said that it has fetched')
        await this.#progress.wait(RECHECK_MS, signal)
      }
      const others = [...answers.values()].flat()
      return own.map((result) => {
        const theirs = others.filter(({ mirror }) => mirror === result.mirror)
        const fault = theirs.find((each) => each.fault !== undefined)?.fault
        return { ...result, fault: result.fault ?? (fault && `on another master: ${fault}`) }
      })
    } finally {
      this.#rounds.delete(ticket)
    }
  }
}
