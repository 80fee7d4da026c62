import { Field, Select } from '../widgets/fields.tsx'
import { amend } from '../widgets/routes.ts'
import type { Fields } from './run-form.ts'

const TARGET_KINDS = {
  compound: 'Compound',
  glob: 'Wildcard',
  list: 'List',
  pcre: 'Regular expression',
  grain: 'Grain',
  grain_pcre: 'Grain expression',
  pillar: 'Pillar',
  pillar_pcre: 'Pillar expression',
  pillar_exact: 'Exact pillar',
  ipcidr: 'Subnet',
  nodegroup: 'Nodegroup',
}
const COMMON_FUNCTIONS = ['state.apply', 'test.ping', 'cmd.run', 'grains.items', 'pkg.version', 'service.restart']

export function RunInputs({ fields }: { fields: Fields }) {
  const bound = (name: keyof Fields) => ({ value: fields[name], onInput: (value: string) => amend({ [name]: value }) })
  return (
    <>
      <div class="field-row target">
        <Field label="Target" placeholder="web* and G@os:Debian" {...bound('tgt')} />
        <Select label="Kind" options={TARGET_KINDS} {...bound('type')} />
      </div>
      <Field label="Function" suggestions={COMMON_FUNCTIONS} {...bound('fun')} />
      <label class="field">
        Arguments
        <textarea
          rows={Math.min(12, fields.words.split('\n').length)}
          placeholder="As in a shell: nginx pillar='{port: 8080}'"
          spellcheck={false}
          autocapitalize="none"
          autocomplete="off"
          value={fields.words}
          onInput={({ currentTarget }) => amend({}, currentTarget.value)}
          onKeyDown={submitOnEnter}
        />
      </label>
      <div class="field-row">
        <Field label="At a time" placeholder="All, 5 or 10%" {...bound('batch')} />
        <Field label="Canaries" placeholder="1, or web1" {...bound('canary')} />
        <Field label="Failures allowed" placeholder="Any" {...bound('max_failures')} />
        <Field label="Pause" placeholder="Seconds" {...bound('batch_wait')} />
      </div>
    </>
  )
}

/** As in the other fields. With Shift, it breaks the line. */
function submitOnEnter(event: KeyboardEvent): void {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return
  event.preventDefault()
  ;(event.currentTarget as HTMLTextAreaElement).form?.requestSubmit()
}
