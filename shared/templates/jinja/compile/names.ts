/** One place where a template reads a variable. */
interface NameUse {
  /** Whether it must not fall back on the globals or the includer's variables. Known once all is compiled. */
  isLocal: boolean
}

/**
 * The names that one scope mentions. Jinja decides while compiling where a name lives: one that a scope assigns, for
 * certain, before it reads it is local from the scope's start. Until the assignment, inner scopes find it undefined.
 */
class NameScope {
  readonly isAssignedFirst = new Map<string, boolean>()
  /** Here or in any inner scope. */
  readonly read = new Set<string>()
  branchDepth = 0

  constructor(readonly parent: NameScope | undefined) {}

  mention(name: string, isAssignment: boolean): void {
    if (!this.isAssignedFirst.has(name)) this.isAssignedFirst.set(name, isAssignment && this.branchDepth === 0)
  }

  /** The outermost scope that mentions the name decides. */
  isLocal(name: string): boolean | undefined {
    return this.parent?.isLocal(name) ?? this.isAssignedFirst.get(name)
  }
}

/** Follows the compiler through a template's scopes. */
export class Names {
  #scope = new NameScope(undefined)
  readonly #uses: { use: NameUse; name: string; scope: NameScope }[] = []

  read(name: string): NameUse {
    const scope = this.#scope
    const use = { isLocal: false }
    scope.mention(name, false)
    scope.read.add(name)
    if (scope.parent !== undefined) this.#uses.push({ use, name, scope })
    return use
  }

  assign(name: string): void {
    this.#scope.mention(name, true)
  }

  /** Runs `compile` in an inner scope, and gives the names read there. An `isolated` one sees no outer scope. */
  inScope(compile: () => void, isolated = false): ReadonlySet<string> {
    const outer = this.#scope
    const inner = new NameScope(isolated ? undefined : outer)
    this.#scope = inner
    compile()
    this.#scope = outer
    if (!isolated) for (const name of inner.read) outer.read.add(name)
    return inner.read
  }

  /** Runs `compile` for code that may be skipped. */
  inBranch(compile: () => void): void {
    this.#scope.branchDepth++
    compile()
    this.#scope.branchDepth--
  }

  resolve(): void {
    for (const { use, name, scope } of this.#uses.splice(0)) use.isLocal = scope.isLocal(name) ?? false
  }
}
