import re

from tests.support.reference import reference_path


def test_the_patterns_document_runs_with_only_its_imports_changed():
    document = reference_path("examples", "patterns.txt").read_text(encoding="utf-8")
    is_heading = re.compile(r"\w+").fullmatch
    code = "\n".join(line for line in document.splitlines() if not is_heading(line))
    code = code.replace("import set_env", "").replace("import tvm", "import irviz as tvm")
    scope = {}
    exec(code.replace("from tvm", "from irviz"), scope)
    assert isinstance(scope["pat"], scope["LetPattern"])
