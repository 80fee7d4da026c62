import { useId } from 'preact/hooks'

interface InputProps {
  label: string
  value: string
  onInput: (value: string) => void
}

interface FieldProps extends InputProps {
  placeholder?: string
  suggestions?: readonly string[]
}

export function Field({ label, suggestions, onInput, ...input }: FieldProps) {
  const list = useId()
  return (
    <>
      <label class="field">
        {label}
        <input
          {...input}
          type="text"
          list={suggestions && list}
          spellcheck={false}
          autocapitalize="none"
          autocomplete="off"
          onInput={({ currentTarget }) => onInput(currentTarget.value)}
        />
      </label>
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
    </>
  )
}

/** A value from the address that is not among the options is shown as it is. */
export function Select({ label, options, value, onInput }: InputProps & { options: Readonly<Record<string, string>> }) {
  return (
    <label class="field">
      {label}
      <select aria-label={label} value={value} onChange={({ currentTarget }) => onInput(currentTarget.value)}>
        {Object.entries(Object.hasOwn(options, value) ? options : { ...options, [value]: value }).map(([key, name]) => (
          <option key={key} value={key}>
            {name}
          </option>
        ))}
      </select>
    </label>
  )
}
