/** The JupyterLab extension: model files open in the explorer. */
import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from "@jupyterlab/application";
import { WidgetTracker } from "@jupyterlab/apputils";
import { ABCWidgetFactory, type DocumentRegistry, DocumentWidget } from "@jupyterlab/docregistry";
import { IFileBrowserFactory } from "@jupyterlab/filebrowser";
import { type Contents, IDefaultDrive, type ServiceManager } from "@jupyterlab/services";
import { offerComparing } from "./comparing";
import { FILE_TYPES, modelIcon } from "./file-types";
import { ModelPanel } from "./panel";
import { shutDownOrphans } from "./session";
import { stills } from "./stills";
import { UNREAD, UnreadModelFactory, unreadProvider } from "./unread";

const FACTORY = "irviz";

class ModelFactory extends ABCWidgetFactory<DocumentWidget<ModelPanel>> {
  readonly #services: ServiceManager.IManager;

  constructor(services: ServiceManager.IManager) {
    const fileTypes = FILE_TYPES.map(({ name }) => name);
    super({
      name: FACTORY,
      label: "Graph Explorer",
      fileTypes,
      defaultFor: fileTypes,
      readOnly: true,
      modelName: UNREAD,
      contentProviderId: UNREAD,
    });
    this.#services = services;
  }

  protected createNewWidget(context: DocumentRegistry.Context): DocumentWidget<ModelPanel> {
    const content = new ModelPanel(context, this.#services);
    content.title.icon = modelIcon;
    const widget = new DocumentWidget({ content, context });
    widget.addClass("irviz-document");
    // The explorer has its own, and this one would only say that the file is read-only.
    widget.toolbar.hide();
    return widget;
  }
}

function activate(
  app: JupyterFrontEnd,
  drive: Contents.IDrive,
  restorer: ILayoutRestorer | null,
  browsers: IFileBrowserFactory | null,
) {
  if (!drive.contentProviderRegistry) throw new Error("irviz needs a drive with content providers");
  drive.contentProviderRegistry.register(UNREAD, unreadProvider(drive));
  const factory = new ModelFactory(app.serviceManager);
  for (const fileType of FILE_TYPES) app.docRegistry.addFileType(fileType);
  app.docRegistry.addModelFactory(new UnreadModelFactory());
  app.docRegistry.addWidgetFactory(factory);
  app.docRegistry.addWidgetExtension("Notebook", stills);

  const tracker = new WidgetTracker<DocumentWidget<ModelPanel>>({ namespace: FACTORY });
  factory.widgetCreated.connect((_, widget) => {
    widget.context.pathChanged.connect(() => tracker.save(widget), widget);
    void tracker.add(widget);
  });
  void restorer?.restore(tracker, {
    command: "docmanager:open",
    args: ({ context }) => ({ path: context.path, factory: FACTORY }),
    name: ({ context }) => context.path,
  });
  if (browsers) offerComparing(app, browsers, FACTORY);
  shutDownOrphans(app.serviceManager).catch(console.warn);
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: "irviz:document",
  description: "Opens ONNX and Relay files in the irviz explorer.",
  autoStart: true,
  requires: [IDefaultDrive],
  optional: [ILayoutRestorer, IFileBrowserFactory],
  activate,
};

export default plugin;
