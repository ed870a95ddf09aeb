/** The offline page: the explorer on what `irviz/view/page.py` wrote into the file. */
import { mountExplorer } from "../explorer";
import styles from "./page.css?bundled";
import { recordedConnection } from "./recording";

document.head.appendChild(document.createElement("style")).textContent = styles;
const recording = JSON.parse(document.getElementById("recording")?.textContent ?? "");
mountExplorer(document.body, { ...recordedConnection(recording), name: location.pathname });
