import { LabIcon } from "@jupyterlab/ui-components";

/** Three boxes in a chain, with a branch around the middle one. */
export const modelIcon = new LabIcon({
  name: "irviz:model",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 16 16">
    <path class="jp-icon3 jp-icon-selectable" fill="#616161"
      d="M5 4h1v8H5zM10 4h1v1h3v6h-3v1h-1v-2h3V6h-3z"/>
    <path class="jp-icon-selectable" fill="#4c74e8" d="M4 1h8l1 1v1l-1 1H4L3 3V2z"/>
    <path class="jp-icon-selectable" fill="#e5604d" d="M2 6.5h6.5l1 1v1l-1 1H2l-1-1v-1z"/>
    <path class="jp-icon-selectable" fill="#23a673" d="M4 12h8l1 1v1l-1 1H4l-1-1v-1z"/>
  </svg>`,
});

export const FILE_TYPES = [
  {
    name: "onnx",
    displayName: "ONNX Model",
    extensions: [".onnx"],
    mimeTypes: ["application/octet-stream"],
    fileFormat: "base64" as const,
    icon: modelIcon,
  },
  {
    name: "relay",
    displayName: "Relay Program",
    extensions: [".relay"],
    mimeTypes: ["text/plain"],
    fileFormat: "text" as const,
    icon: modelIcon,
  },
];
