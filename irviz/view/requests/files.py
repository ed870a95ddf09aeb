"""Requests about other files: inputs to compute on, and models to hold this one against."""

from pathlib import Path

from irviz import formats
from irviz.analysis.diffing import diff
from irviz.debug import compare
from irviz.formats.arrays import read_feed
from irviz.ir.dialect import dialects
from irviz.view.evaluation import Evaluation
from irviz.view.messages import Reply, string
from irviz.view.payload import encode_scene
from irviz.view.requests.request import Request
from irviz.view.scene import make_scene

_MOST_LISTED = 200


def list_files(request: Request) -> Reply:
    """The names of the feeds and of the other models in the kernel's folder."""
    models = {each.suffix for dialect in dialects() for each in dialect.formats if each.read}
    files = sorted(
        path for path in Path().iterdir() if path.absolute() not in request.handler.files
    )
    return Reply(
        {
            kind: [path.name for path in files if path.suffix.lower() in suffixes][:_MOST_LISTED]
            for kind, suffixes in (("feeds", {".npz"}), ("models", models))
        }
    )


def load_inputs(request: Request) -> Reply:
    """Replace the inputs with those in the file `path`."""
    feed = read_feed([Path(string(request.message, "path")).expanduser()], request.subject.root)
    request.handler.use(request.evaluation.with_inputs(feed))
    request.handler.on_inputs()
    return Reply({})


def hold_against(request: Request) -> Reply:
    """Serve the diff from this model to that at `path`, or with `numbers` their comparison."""
    subject, given = request.subject, request.evaluation
    other = formats.load(path := string(request.message, "path"))
    if request.message.get("numbers") is True:
        # Without inputs of the user's own, several samples tell more than the one on screen.
        feed = given.inputs if given.inputs.keys() - given.sampled else None
        scene = make_scene(compare(subject.module, other, feed, progress=request.report))
        assert scene.comparison is not None
        evaluation = Evaluation(scene.subjects).with_inputs(scene.comparison.inputs)
    else:
        scene = make_scene(diff(subject.module, other, function=subject.function))
        evaluation = Evaluation(scene.subjects)
        scene.subjects[0].code = subject.code
    scene.subjects[-1].code = f"irviz.load({path!r})"
    payload = encode_scene(scene, evaluation)
    request.check_cancelled()
    return Reply({"piece": request.handler.open_piece(scene, evaluation)}, [payload])
