"""What runs in the process whose memory is capped: opening a file, and one use of the module."""

import resource
import warnings

import psutil

import irviz
from irviz import relay
from irviz.view.handler import RequestHandler
from irviz.view.scene import make_scene

HEADROOM = 600 * 2**20


def cap_memory():
    irviz.run(relay.exp(relay.const([1.0, 2.0])))  # JAX maps gigabytes when it starts.
    warnings.simplefilter("ignore")
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + HEADROOM, hard))


def preview(module, path):
    handler = RequestHandler(make_scene(module), lambda *_: None)
    (subject,) = handler.scene.subjects
    handler.answer({"type": "sample"})
    handler.answer({"type": "preview", "row": subject.rows[subject.root.body]})


USES = {
    "load": lambda module, path: None,
    "type": lambda module, path: str(dict(irviz.types(module))),
    "show": lambda module, path: irviz.show(module).close(),
    "fold": lambda module, path: relay.transform.FoldConstant()(module),
    "run": lambda module, path: irviz.run(module, irviz.sample_inputs(module)),
    "preview": preview,
    "save as onnx": lambda module, path: irviz.save(module, path.with_name("saved.onnx")),
    "save as relay": lambda module, path: irviz.save(module, path.with_name("saved.relay")),
}


def refusal(use, path):
    """The message with which irviz refuses, or an empty one if it does not."""
    try:
        USES[use](irviz.load(path), path)
    except irviz.IRVizError as error:
        return str(error)
    return ""
