import type { DocumentRegistry } from "@jupyterlab/docregistry";
import type { ServiceManager } from "@jupyterlab/services";
import { Widget } from "@lumino/widgets";
import { signal } from "@preact/signals";
import { type ComponentChild, render } from "preact";
import { type Against, focusExplorer, mountExplorer } from "../explorer";
import { takeWish } from "./comparing";
import { Failure, Waiting } from "./Notice";
import styles from "./panel.css?bundled";
import { KernelError, ModelSession } from "./session";

/** ipykernel's name for the server's own Python, where this extension came with irviz. */
const SERVER_KERNEL = "python3";

/** The content of a model's tab: progress, then the explorer or why the file did not open. */
export class ModelPanel extends Widget {
  readonly #context: DocumentRegistry.Context;
  readonly #services: ServiceManager.IManager;
  readonly #notice = this.node.appendChild(document.createElement("div"));
  /** What the user's work is kept under, also once the file has another name. */
  readonly #name: string;
  readonly #against = signal<Against | null>(null);
  #kernelName: string | undefined;
  #session: ModelSession | null = null;
  #unmount: (() => void) | null = null;

  constructor(context: DocumentRegistry.Context, services: ServiceManager.IManager) {
    super();
    this.#context = context;
    this.#services = services;
    this.#name = context.path;
    this.node.tabIndex = -1;
    this.node.appendChild(document.createElement("style")).textContent = styles;
    void Promise.all([context.ready, services.kernelspecs.ready]).then(() => {
      if (this.isDisposed) return;
      // "Reload from Disk" emits this if the file has changed.
      context.fileChanged.connect(this.#open, this);
      // The kernel works in the file's folder, and writes its name into copied code.
      context.pathChanged.connect(this.#open, this);
      this.#open();
    });
  }

  override dispose(): void {
    this.#close();
    this.#say(null);
    super.dispose();
  }

  protected override onActivateRequest(): void {
    this.#takeWish();
    if (!focusExplorer(this.node)) this.node.focus();
  }

  readonly #open = async () => {
    if (this.node.matches(":focus-within")) this.node.focus();
    this.#close();
    const session = new ModelSession(this.#services);
    this.#session = session;
    const path = this.#context.localPath;
    const name = path.slice(path.lastIndexOf("/") + 1);
    const kernels = this.#pythonKernels();
    this.#kernelName ??= kernels.has(SERVER_KERNEL) ? SERVER_KERNEL : [...kernels.keys()][0];
    const say = (notice: ComponentChild) => session === this.#session && this.#say(notice);

    say(<Waiting text="Starting a kernel…" />);
    try {
      if (this.#kernelName === undefined) throw new KernelError("Jupyter has no Python kernel.");
      const connection = await session.open(path, this.#kernelName, () =>
        say(<Waiting text={`Reading ${name}…`} />),
      );
      if (session !== this.#session) return;
      say(null);
      this.#takeWish();
      this.#unmount = mountExplorer(this.node, {
        ...connection,
        name: this.#name,
        document: { reopen: this.#open },
        against: this.#against,
      });
    } catch (error) {
      session.close();
      kernels.delete(this.#kernelName ?? "");
      say(
        <Failure
          name={name}
          reason={(error as Error).message}
          otherKernels={error instanceof KernelError ? [...kernels] : []}
          onRetry={(kernelName) => {
            this.#kernelName = kernelName ?? this.#kernelName;
            void this.#open();
          }}
        />,
      );
    }
  };

  #takeWish(): void {
    this.#against.value = takeWish(this.#context.path) ?? this.#against.value;
  }

  #close(): void {
    this.#unmount?.();
    this.#session?.close();
    this.#unmount = this.#session = null;
  }

  #say(notice: ComponentChild): void {
    render(notice, this.#notice);
  }

  /** Each one's title, by its name. */
  #pythonKernels(): Map<string, string> {
    const specs = Object.values(this.#services.kernelspecs.specs?.kernelspecs ?? {});
    return new Map(
      specs.flatMap((spec) =>
        spec?.language === "python" ? [[spec.name, spec.display_name]] : [],
      ),
    );
  }
}
