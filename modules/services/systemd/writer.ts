import { runChecked } from '../../process/run-tool.ts'
import type { ServiceReader } from './reader.ts'
import { unitName } from './units.ts'

export type Verb = 'start' | 'stop' | 'restart' | 'reload' | 'force-reload'

export class ServiceWriter {
  constructor(
    private readonly read: ServiceReader,
    private readonly forgetFacts: () => void,
  ) {}

  async control(verb: Verb, name: string, noBlock = false): Promise<void> {
    await this.noticeEdits(name)
    await this.#systemctl(...(noBlock ? ['--no-block'] : []), verb, '--', unitName(name))
  }

  async setEnabled(name: string, enabled: boolean): Promise<void> {
    await this.noticeEdits(name)
    const { id, enablement } = await this.read.unit(name)
    const runtime = !enabled && enablement === 'enabled-runtime'
    await this.#systemctl(...(runtime ? ['--runtime'] : []), enabled ? 'enable' : 'disable', '--', id)
  }

  async setMasked(name: string, masked: boolean, runtime: boolean): Promise<void> {
    await this.#systemctl(...(runtime ? ['--runtime'] : []), masked ? 'mask' : 'unmask', '--', unitName(name))
  }

  /** Has systemd read its files again if those of this unit changed. */
  async noticeEdits(name: string): Promise<void> {
    if ((await this.read.unit(name)).stale) await this.reloadDefinitions()
  }

  reloadDefinitions(): Promise<void> {
    return this.#systemctl('daemon-reload')
  }

  async #systemctl(...args: string[]): Promise<void> {
    try {
      await runChecked(['systemctl', '--no-ask-password', ...args])
    } finally {
      this.forgetFacts()
    }
  }
}
