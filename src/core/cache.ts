/** A map of bounded size. When full, it forgets the half of its entries that went unused for longest. */
export class BoundedCache<Key, Entry> {
  #recent = new Map<Key, Entry>();
  #older = new Map<Key, Entry>();

  constructor(
    private readonly capacity: number,
    private readonly onForget?: (entry: Entry) => void,
  ) {}

  get(key: Key): Entry | undefined {
    const recent = this.#recent.get(key);
    if (recent !== undefined) return recent;
    const older = this.#older.get(key);
    if (older === undefined) return undefined;
    this.#older.delete(key);
    return this.set(key, older);
  }

  set(key: Key, entry: Entry): Entry {
    if (2 * this.#recent.size >= this.capacity) {
      if (this.onForget) for (const forgotten of this.#older.values()) this.onForget(forgotten);
      [this.#older, this.#recent] = [this.#recent, new Map()];
    }
    this.#recent.set(key, entry);
    return entry;
  }
}
