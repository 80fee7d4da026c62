import { PythonRandom } from '../../shared/data/python/random.ts'

/** Choices that follow from a seed. */
export class Dice extends PythonRandom {
  between(least: number, most: number): number {
    return least + this.below(most - least + 1)
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T
  }
}
