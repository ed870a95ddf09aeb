"""The kernel's side of a model file opened in JupyterLab. `lab/session.ts` is the page's."""

import os
from pathlib import Path
from typing import Any

from comm import get_comm_manager
from comm.base_comm import BaseComm

from irviz.view.handler import RequestHandler
from irviz.view.messages import Message, error_message, string
from irviz.view.payload import encode_scene
from irviz.view.scene import make_scene

COMM_TARGET = "irviz.document"


def serve() -> None:
    """Wait for the page to name a file. The kernel must be one that does nothing else."""
    get_comm_manager().register_target(COMM_TARGET, _open)


def _open(comm: BaseComm, opening: dict[str, Any]) -> None:
    def send(message: Message, buffers: list[bytes]) -> None:
        comm.send(message, buffers=buffers)

    try:
        path = Path(string(opening["content"]["data"], "path"))
        # So that a piece is saved beside the model, and copied code suits a notebook there.
        os.chdir(path.parent)
        handler = RequestHandler(make_scene(Path(path.name)), send)
        payload = encode_scene(handler.scene, handler.evaluation)
    except Exception as error:
        send(error_message(None, error) | {"type": "not-opened"}, [])
        return
    comm.on_msg(lambda message: handler.handle(message["content"]["data"]))
    comm.on_close(lambda message: handler.close())
    send({"type": "opened"}, [payload])
