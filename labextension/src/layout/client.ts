import type { Layout, LayoutInput } from "./types";
import workerSource from "./worker.ts?bundled";

/** Runs one layout at a time off the main thread. */
export class LayoutWorker {
  readonly #url = URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }));
  /** Started early, so that it loads while the graph is measured. */
  #worker: Worker | null = new Worker(this.#url);
  #abandon: (() => void) | null = null;

  /** Resolves to null if a later call, or `dispose`, cancels it. */
  layOut(input: LayoutInput): Promise<Layout | null> {
    if (this.#abandon) this.#stop();
    this.#worker ??= new Worker(this.#url);
    const worker = this.#worker;
    return new Promise((resolve, reject) => {
      this.#abandon = () => resolve(null);
      worker.onmessage = ({ data }: MessageEvent<Layout>) => {
        this.#abandon = null;
        resolve(data);
      };
      worker.onerror = (event) => {
        event.preventDefault();
        reject(new Error(`The layout failed: ${event.message ?? "its worker did not start"}`));
        this.#stop();
      };
      worker.postMessage(input);
    });
  }

  dispose(): void {
    this.#stop();
    URL.revokeObjectURL(this.#url);
  }

  #stop(): void {
    if (this.#worker) this.#worker.onmessage = this.#worker.onerror = null;
    this.#worker?.terminate();
    this.#abandon?.();
    this.#worker = this.#abandon = null;
  }
}
