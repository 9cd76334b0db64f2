/** Makes a value once per key. A promise that rejects is forgotten, so that the next caller tries again. */
export type Memo = <T>(key: string, make: () => T) => T;

export function createMemo(): Memo {
  const values = new Map<string, unknown>();
  return <T>(key: string, make: () => T): T => {
    if (!values.has(key)) {
      const value = make();
      values.set(key, value);
      if (value instanceof Promise) value.catch(() => values.delete(key));
    }
    return values.get(key) as T;
  };
}
