"""The `irviz` command. Exit codes: 0 for success, 1 for a fault that it finds, 2 for an error."""

import dataclasses
import json
import sys
import tempfile
import warnings
import webbrowser
from pathlib import Path
from typing import Annotated, Any

import typer

import irviz

app = typer.Typer(
    help="The debugger for tensor graphs. Exits with 0, 1 if it finds a fault, or 2 on an error.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Model = Annotated[Path, typer.Argument(help="A .onnx or .relay file.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The .onnx or .relay file to write.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Function = Annotated[str, typer.Option(help="The function of the module.")]
Dims = Annotated[
    list[str] | None,
    typer.Option("--dim", metavar="NAME=SIZE", help="The size of a named dimension. Repeatable."),
]
Feeds = Annotated[
    list[Path] | None,
    typer.Option(help="A .npz or folder of inputs, or one as .npy or .pb. Repeatable."),
]
Repro = Annotated[Path | None, typer.Option(help="Write a reproducer to this folder.")]


def _page_path(path: Path | None) -> Path | None:
    """`irviz.save` goes by the suffix, and would write a model where a page was asked for."""
    if path is not None and path.suffix.lower() != ".html":
        raise typer.BadParameter(f"a page's name ends in .html, unlike {path.name}")
    return path


Page = Annotated[
    Path | None,
    typer.Option("--html", callback=_page_path, help="Also write the result as this page."),
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"irviz {irviz.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def view(
    model: Model,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            callback=_page_path,
            help="The .html file to write, if not a temporary one.",
        ),
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        typer.Option(help="A .npz or folder of inputs, or each as .npy or .pb. Repeatable."),
    ] = None,
    previews: Annotated[
        list[str] | None,
        typer.Option(help="An ID or tensor name whose value the page holds. Repeatable."),
    ] = None,
    function: Annotated[str | None, typer.Option(help="The function to show, if not main.")] = None,
    open_page: Annotated[bool, typer.Option("--open/--no-open", help="Open a browser.")] = True,
    as_json: AsJson = False,
) -> None:
    """Write the explorer as one offline HTML file, and open it."""
    from irviz.formats.arrays import read_feed
    from irviz.view.scene import entry_of

    module = irviz.load(model)
    function = function or entry_of(module)
    feed = read_feed(inputs, module[function]) if inputs else None
    keys = _keys(module, function, previews) if previews else None
    page = output or Path(tempfile.mkdtemp(prefix="irviz-"), f"{model.stem}.html")
    irviz.save(module, page, inputs=feed, previews=keys, function=function)
    _report(as_json, page, {"output": str(page)})
    if open_page:
        webbrowser.open(page.resolve().as_uri())


@app.command("print")
def print_text(model: Model, function: Function = "main", as_json: AsJson = False) -> None:
    """Print a function as text, with the ID and the type of each expression."""
    from irviz import text
    from irviz.analysis.inference import infer

    module = irviz.load(model)
    lines = text.lines(module, function=function, types=infer(module).type)
    listed = [{"id": line.id, "text": line.text} for line in lines]
    _report(as_json, "\n".join(line.text for line in lines), {"lines": listed})


@app.command()
def summary(
    model: Model,
    dims: Dims = None,
    depth: Annotated[int, typer.Option(min=1, help="How many levels of scope to tell apart.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Total the FLOPs, parameter bytes and activation bytes, per op and per scope."""
    totals = irviz.summary(irviz.load(model), dims=_dims(dims), depth=depth)
    _report(as_json, totals, dataclasses.asdict(totals))


@app.command()
def static(
    model: Model,
    output: Output,
    dims: Dims = None,
    shapes: Annotated[
        list[str] | None,
        typer.Option("--shape", metavar="NAME=1x128", help="An input's shape. Repeatable."),
    ] = None,
    freeze: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="An input with a default to make a constant. Repeatable."
        ),
    ] = None,
    freeze_all: Annotated[
        bool, typer.Option("--freeze-all", help="Make every input with a default a constant.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Fix the input sizes, remove the shape arithmetic that they settle, and save."""
    module = irviz.load(model)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", irviz.StillDynamicWarning)
        fixed = irviz.make_static(
            module,
            dims=_dims(dims),
            shapes=_sizes("--shape", shapes),
            freeze=freeze_all or freeze or (),
        )
    irviz.save(fixed, output)
    left = [str(w.message) for w in caught if w.category is irviz.StillDynamicWarning]
    changes = irviz.diff(module, fixed).summary
    message = "\n".join([f"Wrote {output}: {changes}.", *left])
    _report(as_json, message, {"output": str(output), "changes": changes, "still_dynamic": left})


@app.command()
def extract(
    model: Model,
    tensors: Annotated[list[str], typer.Argument(help="The outputs, as IDs or tensor names.")],
    output: Output,
    cuts: Annotated[
        list[str] | None,
        typer.Option("--input", "-i", help="A tensor to cut at and make an input. Repeatable."),
    ] = None,
    function: Function = "main",
    as_json: AsJson = False,
) -> None:
    """Save the part of a model that computes some tensors. Write an ID as %12, or as 12."""
    from irviz.formats import captured_inputs
    from irviz.formats.files import saved_together

    module = irviz.load(model)
    outputs, inputs = (_keys(module, function, keys) for keys in (tensors, cuts or []))
    piece = irviz.extract(module, outputs, inputs=inputs, function=function)
    output = output.expanduser()
    with saved_together(output, captured_inputs(output)):
        irviz.save(piece, output)
    takes = {param.name_hint: str(param.type_annotation) for param in piece["main"].params}
    listed = ", ".join(f"{name}: {type_}" for name, type_ in takes.items()) or "no input"
    _report(
        as_json, f"Wrote {output}, which takes {listed}.", {"output": str(output), "inputs": takes}
    )


@app.command()
def diff(
    before: Model,
    after: Model,
    function: Function = "main",
    page: Page = None,
    as_json: AsJson = False,
) -> None:
    """List what changed between two models. Exits with 1 if anything did, else 2 if unsure."""
    changes = irviz.diff(irviz.load(before), irviz.load(after), function=function)
    if page is not None:
        irviz.save(changes, page)
    fields = ("added", "removed", "changed", "retyped", "other_functions", "interface", "unchecked")
    _report(as_json, changes, {name: getattr(changes, name) for name in fields})
    raise typer.Exit(1 if changes.is_certain else 2 if changes else 0)


@app.command()
def compare(
    reference: Annotated[str, typer.Argument(help="A model, a .npz of tensors, or onnxruntime.")],
    other: Annotated[
        str, typer.Argument(help="The version to hold against it, in the same forms.")
    ],
    inputs: Feeds = None,
    dims: Dims = None,
    rtol: Annotated[float | None, typer.Option(min=0, help="Relative tolerance.")] = None,
    atol: Annotated[float | None, typer.Option(min=0, help="Absolute tolerance.")] = None,
    repro: Repro = None,
    page: Page = None,
    as_json: AsJson = False,
) -> None:
    """Run two versions and find the first tensor that differs. Exits with 1 if one does.

    Exits with 2 if an output could not be checked.
    """
    from irviz.debug.sides import open_side

    sides = [open_side(side) for side in (reference, other)]
    feeds = _feeds(inputs, dims, [side for side in sides if isinstance(side, irviz.IRModule)])
    comparison = irviz.compare(sides[0], sides[1], feeds, dims=_dims(dims), rtol=rtol, atol=atol)
    _report(as_json, comparison, comparison.to_json())
    if repro is not None and comparison.first is not None and comparison.exit_code == 1:
        print(f"Wrote {comparison.first.save(repro)}", file=sys.stderr)
    if page is not None:
        irviz.save(comparison, page)
    raise typer.Exit(comparison.exit_code)


@app.command("find-nan")
def find_nan(
    model: Model,
    inputs: Feeds = None,
    dims: Dims = None,
    repro: Repro = None,
    page: Page = None,
    as_json: AsJson = False,
) -> None:
    """Find the first node that makes a NaN or Inf. Exits with 1 if one does."""
    from irviz.debug.report import finding_as_json
    from irviz.debug.sides import samples_for

    module = irviz.load(model)
    feeds = _feeds(inputs, dims, [module]) or samples_for([module], _dims(dims))
    kind = "feed" if inputs else "seeded sample"
    for index, feed in enumerate(feeds):
        if (finding := irviz.find_nan(module, feed)) is None:
            continue
        fields = {"finding": finding_as_json(finding) | {"feed": index}, "sampled": not inputs}
        _report(as_json, f"{finding}\nIt shows on {kind} {index}, counting from 0.", fields)
        if repro is not None:
            print(f"Wrote {finding.save(repro)}", file=sys.stderr)
        if page is not None:
            irviz.save(finding, page)
        raise typer.Exit(1)
    message = f"No NaN or Inf reaches an output, on {len(feeds)} {kind}{'s' * (len(feeds) != 1)}."
    _report(as_json, message, {"finding": None, "sampled": not inputs})


@app.command()
def repair(
    model: Annotated[Path, typer.Argument(help="The original, a .onnx file.")],
    target: Annotated[str, typer.Argument(help="float16, bfloat16, or the quantised .onnx file.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the mixed model to this file.")
    ] = None,
    inputs: Feeds = None,
    dims: Dims = None,
    max_error: Annotated[
        float, typer.Option(min=0, help="The largest relative error of an output: 0.01 is 1%.")
    ] = 0.01,
    headroom: Annotated[
        float | None,
        typer.Option(
            min=1, help="Also keep what would overflow on numbers this many times as large."
        ),
    ] = None,
    page: Page = None,
    as_json: AsJson = False,
) -> None:
    """Find the nodes to keep precise in a lowered model. Exits with 1 if the goal is not met."""
    from irviz.precision import RepairWarning

    if output is not None and (output.suffix.lower() != ".onnx" or not output.parent.is_dir()):
        raise irviz.IRVizError(f"cannot write {output}: give a .onnx file in a folder that exists")
    if page is not None and not page.parent.is_dir():
        raise irviz.IRVizError(f"cannot write {page}: its folder does not exist")
    for source in model, Path(target):
        if output is not None and output.exists() and source.exists() and output.samefile(source):
            raise irviz.IRVizError(f"{output} is a model that repair reads: write to another file")
    module = irviz.load(model)
    feeds = _feeds(inputs, dims, [module])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RepairWarning)  # The report starts with it.
        result = irviz.repair(
            module, target, feeds, max_error=max_error, headroom=headroom, dims=_dims(dims)
        )
    _report(as_json, result, result.to_json())
    if result.interrupted:
        raise typer.Exit(130)
    for item, path in (result.module, output), (result, page):
        if path is not None:
            irviz.save(item, path)
            print(f"Wrote {path}", file=sys.stderr)
    raise typer.Exit(0 if result.met else 1)


def main() -> None:
    """Run the command line. Any failure exits with 2, so that 1 always means a finding."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except irviz.IRVizError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(2)


def _report(as_json: bool, readable: object, fields: dict[str, Any]) -> None:
    print(json.dumps(fields) if as_json else readable)


def _feeds(
    inputs: list[Path] | None, dims: list[str] | None, models: list[Any]
) -> list[Any] | None:
    from irviz.formats.arrays import read_feeds

    if inputs and dims:
        raise irviz.IRVizError("--dim sizes the samples, so it cannot go with --inputs")
    return read_feeds(inputs, models) if inputs else None


def _sizes(option: str, settings: list[str] | None) -> dict[str, tuple[int, ...]]:
    sizes = {}
    for setting in settings or ():
        name, _, numbers = setting.rpartition("=")
        parts = numbers.replace(",", "x").split("x")
        if not name or not all(part.isdecimal() for part in parts):
            raise irviz.IRVizError(f"{option} takes a name, =, and whole numbers, not {setting!r}")
        sizes[name] = tuple(map(int, parts))
    return sizes


def _dims(settings: list[str] | None) -> dict[str, int]:
    sizes = _sizes("--dim", settings)
    for name, size in sizes.items():
        if len(size) != 1:
            raise irviz.IRVizError(f"--dim gives {name} one size, not {len(size)}")
    return {name: size[0] for name, size in sizes.items()}


def _keys(module: Any, function: str, keys: list[str]) -> list[int | str]:
    """Bare digits are an ID, unless the model also has a tensor of that name."""
    from irviz import text

    names = {e.span.tensor for e in text.number(module, function=function).exprs if e.span}
    for key in keys:
        if key.isdecimal() and key in names:
            print(
                f"warning: {key} is a tensor's name here; write %{key} for the ID", file=sys.stderr
            )
    return [int(key) if key.isdecimal() and key not in names else key for key in keys]
