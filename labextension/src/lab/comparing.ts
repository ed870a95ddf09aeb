/** The file browser's menu items that compare or diff model files. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { IFileBrowserFactory } from "@jupyterlab/filebrowser";
import type { Contents } from "@jupyterlab/services";
import type { Against } from "../explorer";
import { FILE_TYPES, modelIcon } from "./file-types";

/** Notebook 7 opens a file in another page, so the wish waits for it in the browser's storage. */
const WISH = "irviz:against";
/** A page that never opened must not leave its wish to a later double click. */
const WISH_LASTS_MS = 60_000;
/** Just below JupyterLab's own ways to open a file. */
const MENU_RANK = 2.5;

/** Each gives its label from the names of the selected models. */
const ITEMS = [
  { id: "compare-with", files: 1, label: () => "Compare or Diff With…" },
  {
    id: "compare",
    files: 2,
    numbers: true,
    label: ([first, second]: string[]) => `Compare Numbers: ${first} → ${second}`,
  },
  {
    id: "diff",
    files: 2,
    numbers: false,
    label: ([first, second]: string[]) => `Diff Graphs: ${first} → ${second}`,
  },
];

export function offerComparing(
  app: JupyterFrontEnd,
  browsers: IFileBrowserFactory,
  factory: string,
): void {
  const isModel = (file: Contents.IModel) =>
    FILE_TYPES.some(({ name }) => name === app.docRegistry.getFileTypeForModel(file).name);
  /** The oldest first, as that is likelier to be the reference. */
  const selected = () =>
    [...(browsers.tracker.currentWidget?.selectedItems() ?? [])].sort(
      (one, other) => Date.parse(one.last_modified) - Date.parse(other.last_modified),
    );
  for (const { id, files, numbers, label } of ITEMS) {
    const command = `irviz:${id}`;
    app.commands.addCommand(command, {
      label: () => label(selected().map(({ name }) => name)),
      icon: modelIcon.bindprops({ stylesheet: "menuItem" }),
      isVisible: () => selected().length === files && selected().every(isModel),
      describedBy: { args: { type: "object", properties: {} } },
      execute: () => {
        const [{ path }, other] = selected();
        const against = { path: other?.name, numbers };
        localStorage.setItem(WISH, JSON.stringify({ path, against, time: Date.now() }));
        return app.commands.execute("docmanager:open", { path, factory });
      },
    });
    const selector = '.jp-DirListing-item[data-isdir="false"]';
    app.contextMenu.addItem({ command, selector, rank: MENU_RANK });
  }
}

/** What the user has just asked of the model at `path`, if anything. It is given out once. */
export function takeWish(path: string): Against | null {
  const wish = JSON.parse(localStorage.getItem(WISH) ?? "null");
  if (wish?.path !== path) return null;
  localStorage.removeItem(WISH);
  return Date.now() - wish.time < WISH_LASTS_MS ? wish.against : null;
}
