import functionsByModule from './salt-states.json' with { type: 'json' }

const modules = new Map<string, string>(Object.entries(functionsByModule))

/** Whether Salt 3006 comes with a state function of this name. */
export function isSaltState(name: string): boolean {
  const [module = '', fun = ''] = name.split('.')
  return modules.get(module)?.split(' ').includes(fun) ?? false
}
