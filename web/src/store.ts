// Where the worker keeps records: IndexedDB for the one tab that holds the lock, and memory for any other.

import { lockWait, storeName, type Unkept } from "./protocol.ts";

export interface Store {
  get(key: string): Promise<Uint8Array | undefined>;
  /** Removes the keys that begin with any of drop, and then adds put. It does all or nothing. */
  commit(drop: string[], put: Map<string, Uint8Array>): Promise<void>;
}

const table = "records";

function result<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

class Database implements Store {
  constructor(private readonly db: IDBDatabase) {}

  async get(key: string) {
    return result<Uint8Array | undefined>(this.db.transaction(table).objectStore(table).get(key));
  }

  commit(drop: string[], put: Map<string, Uint8Array>) {
    return new Promise<void>((resolve, reject) => {
      const transaction = this.db.transaction(table, "readwrite");
      transaction.oncomplete = () => resolve();
      transaction.onabort = () => {
        const full = transaction.error?.name === "QuotaExceededError";
        reject(new Error(full ? "the browser's storage for this site is full" : String(transaction.error)));
      };
      const records = transaction.objectStore(table);
      for (const prefix of drop) records.delete(IDBKeyRange.bound(prefix, `${prefix}\uffff`));
      for (const [key, data] of put) records.put(data, key);
      transaction.commit();
    });
  }
}

class Memory implements Store {
  private readonly records = new Map<string, Uint8Array>();

  async get(key: string) {
    return this.records.get(key);
  }

  async commit(drop: string[], put: Map<string, Uint8Array>) {
    for (const key of this.records.keys()) {
      if (drop.some((prefix) => key.startsWith(prefix))) this.records.delete(key);
    }
    for (const [key, data] of put) this.records.set(key, data);
  }
}

/** Takes the site's lock, and holds it for as long as this worker lives. It reports whether it has. */
function lock(): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const hold = (held: Lock | null) => (held ? new Promise(() => resolve(true)) : resolve(false));
    // On a slow computer the wait can end before the browser has answered, so it is then asked outright.
    navigator.locks
      .request(storeName, { signal: AbortSignal.timeout(lockWait) }, hold)
      .catch(() => navigator.locks.request(storeName, { ifAvailable: true }, hold))
      .catch(reject);
  });
}

export async function openStore(): Promise<{ store: Store; unkept?: Unkept }> {
  if (!isSecureContext) return { store: new Memory(), unkept: "insecure" }; // there are no locks
  try {
    if (!(await lock())) return { store: new Memory(), unkept: "second tab" };
    const request = indexedDB.open(storeName);
    request.onupgradeneeded = () => request.result.createObjectStore(table);
    const db = await result(request);
    db.onversionchange = () => db.close();
    return { store: new Database(db) };
  } catch {
    return { store: new Memory(), unkept: "refused" };
  }
}
