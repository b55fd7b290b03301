// Registering a provider starts a check of which models are available, and Pi awaits a second check before it chooses
// its model. If the first overtakes the second, that ends with no result, and Pi falls back to another provider.
import { ModelRuntime } from "@earendil-works/pi-coding-agent";

const WRAPPED = Symbol.for("piplug.availability");

/** From now on, a check that needs no network ends only with all others of its kind. */
export function awaitOverlappingChecks(): void {
  const methods = ModelRuntime?.prototype;
  if (!methods?.refresh || WRAPPED in methods) return;
  Reflect.set(methods, WRAPPED, true);
  const { refresh } = methods;
  const going = new Set<Promise<unknown>>();
  methods.refresh = async function (options) {
    if (options?.allowNetwork !== false) return refresh.call(this, options);
    const check = refresh.call(this, options).finally(() => going.delete(check));
    going.add(check);
    while (going.size) await Promise.allSettled(going);
    return check;
  };
}
