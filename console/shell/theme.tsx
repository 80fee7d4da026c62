import { Cell, useCell } from '../api/cell.ts'

const STORAGE_KEY = 'brine-theme-v1'
const THEMES = ['system', 'light', 'dark']

const theme = new Cell(THEMES.find((name) => name === localStorage.getItem(STORAGE_KEY)) ?? 'system')
document.documentElement.dataset.theme = theme.value
theme.listen((name) => {
  document.documentElement.dataset.theme = name
  localStorage.setItem(STORAGE_KEY, name)
})

export function ThemeChoice() {
  return (
    <select class="quiet" aria-label="Theme" value={useCell(theme)} onChange={(e) => theme.set(e.currentTarget.value)}>
      <option value="system">System theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  )
}
