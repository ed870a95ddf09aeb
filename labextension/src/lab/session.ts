/** A kernel of its own that serves one file. Python's side is `irviz/view/document.py`. */
import {
  type Kernel,
  type KernelMessage,
  ServerConnection,
  type ServiceManager,
  type Session,
} from "@jupyterlab/services";
import type { Connection, Listener, Message } from "../explorer";

/** Python looks for modules in the working folder, where a download could have left some. */
const START = `import sys
sys.path[:] = filter(None, sys.path)
import irviz.view.document
irviz.view.document.serve()`;
const COMM_TARGET = "irviz.document";
const SESSION_TYPE = "irviz";
const GONE: Kernel.Status[] = ["dead", "restarting", "autorestarting", "terminating"];

/** The kernel is at fault and not the file, so another kernel may do. */
export class KernelError extends Error {}

export class ModelSession {
  readonly #services: ServiceManager.IManager;
  readonly #listeners = new Set<Listener>();
  #session: Session.ISessionConnection | null = null;
  #isGone = false;
  #isClosed = false;

  constructor(services: ServiceManager.IManager) {
    this.#services = services;
    addEventListener("pagehide", this.#abandon);
  }

  /** Starts the kernel, which loads the file at `path` under the server's root. */
  async open(path: string, kernelName: string, onLoading: () => void): Promise<Connection> {
    const kernel = await this.#start(path, kernelName);
    const stopped = new Promise<never>((_, reject) => {
      const stop = () => {
        this.#isGone = true;
        reject(new KernelError("The kernel stopped. It may have run out of memory."));
      };
      kernel.statusChanged.connect((_, status) => GONE.includes(status) && stop());
      kernel.disposed.connect(stop);
    });
    return Promise.race([stopped, this.#load(kernel, path, onLoading)]);
  }

  /** Shuts the kernel down, also one that is still starting. */
  close(): void {
    this.#isClosed = this.#isGone = true;
    removeEventListener("pagehide", this.#abandon);
    this.#listeners.clear();
    if (this.#session && !this.#session.isDisposed) this.#session.shutdown().catch(console.warn);
  }

  async #start(path: string, kernelName: string): Promise<Kernel.IKernelConnection> {
    // A path that no other session has, and that starts the kernel in the server's root.
    const own = `irviz-${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
    this.#session = await this.#services.sessions
      .startNew({ path: own, name: path, type: SESSION_TYPE, kernel: { name: kernelName } })
      .catch((error: Error) => {
        throw new KernelError(`The kernel did not start: ${error.message}`);
      });
    if (this.#isClosed) this.close();
    if (this.#isClosed || !this.#session.kernel) throw new KernelError("The kernel was shut down.");
    return this.#session.kernel;
  }

  async #load(kernel: Kernel.IKernelConnection, path: string, onLoading: () => void) {
    const { content } = await kernel.requestExecute({ code: START, store_history: false }).done;
    if (content.status !== "ok") {
      const cause = content.status === "error" ? `${content.ename}: ${content.evalue}` : "aborted";
      throw new KernelError(`The kernel "${kernel.name}" could not import irviz. ${cause}`);
    }
    onLoading();
    const comm = kernel.createComm(COMM_TARGET);
    const scene = await new Promise<DataView>((resolve, reject) => {
      comm.onMsg = ({ content, buffers }: KernelMessage.ICommMsgMsg) => {
        const [message, views] = [content.data as Message, (buffers ?? []).map(dataView)];
        if (message.type === "opened") resolve(views[0]);
        else if (message.type === "not-opened") reject(new Error(String(message.error)));
        else for (const listener of this.#listeners) listener(message, views);
      };
      comm.open({ path });
    });
    return {
      scene,
      live: true,
      send: (message) => {
        if (this.#isGone) throw new Error("The document has no kernel.");
        comm.send(message as Parameters<Kernel.IComm["send"]>[0]);
      },
      listen: (listener) => {
        this.#listeners.add(listener);
        return () => this.#listeners.delete(listener);
      },
    } satisfies Connection;
  }

  /** Nothing could reach this kernel again. Only a `keepalive` request outlives the page. */
  readonly #abandon = () => {
    if (!this.#session || this.#session.isDisposed) return;
    const settings = this.#services.serverSettings;
    const url = `${settings.baseUrl}api/sessions/${this.#session.id}`;
    void ServerConnection.makeRequest(url, { method: "DELETE", keepalive: true }, settings);
  };
}

/** Ends the kernels of pages that crashed, or went too quickly to end their own. */
export async function shutDownOrphans({ sessions }: ServiceManager.IManager): Promise<void> {
  await sessions.ready;
  const orphans = [...sessions.running()].filter(
    ({ type, kernel }) =>
      type === SESSION_TYPE && kernel?.connections === 0 && kernel.execution_state !== "starting",
  );
  await Promise.all(orphans.map(({ id }) => sessions.shutdown(id)));
}

const dataView = (buffer: ArrayBuffer | ArrayBufferView): DataView =>
  ArrayBuffer.isView(buffer)
    ? new DataView(buffer.buffer, buffer.byteOffset, buffer.byteLength)
    : new DataView(buffer);
