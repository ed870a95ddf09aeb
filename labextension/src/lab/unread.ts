/** Keeps JupyterLab from reading or writing a model file. Only the kernel opens it. */
import { Base64ModelFactory } from "@jupyterlab/docregistry";
import type { Contents, IContentProvider } from "@jupyterlab/services";

export const UNREAD = "irviz-unread";

/** Its own name keeps the empty document from being shared with an editor of the same file. */
export class UnreadModelFactory extends Base64ModelFactory {
  override get name(): string {
    return UNREAD;
  }
}

/**
 * Gives a file's details without its bytes. Were it writable, JupyterLab would copy gigabytes to
 * a checkpoint on opening it, and Save would write the empty document over it.
 */
export const unreadProvider = (drive: Contents.IDrive): IContentProvider => ({
  get: async (path) => ({ ...(await drive.get(path, { content: false })), writable: false }),
  save: () => Promise.reject(new Error("The explorer only reads a model. Duplicate the file.")),
});
