"""Interrupts of a real kernel, sent as JupyterLab's stop button sends them."""

import pytest
from jupyter_client.manager import start_new_kernel

SHOW = """
import irviz
mod = irviz.relay.parse('''
    def @slow(%n: int32) -> int32 { if (%n < 1) { 1 } else { @slow(%n - 1) + @slow(%n - 1) } }
    def @main(%n: int32) { %0 = negative(%n); @slow(negative(%0)) }''')
w = irviz.show(mod, inputs={"n": 60})
print(w.model_id, end="")
"""
# The interrupt arrives when the package is half imported.
INTERRUPT_AT_IMPORT = """
import os, signal, sys
def interrupt(event, arguments, pending=[True]):
    if event == "import" and arguments[0] == {!r} and pending:
        pending.clear()
        os.kill(os.getpid(), signal.SIGINT)
sys.addaudithook(interrupt)
"""
LOAD = "irviz.load('tests/data/relay/networks/tiny.onnx')"


class Kernel:
    def __init__(self):
        self.manager, self.client = start_new_kernel()

    def wait_for(self, kind):
        while (message := self.client.get_iopub_msg(timeout=120))["msg_type"] != kind:
            assert message["msg_type"] != "error", message["content"]["traceback"]
        return message["content"]

    def printed(self, code):
        self.client.execute(code, stop_on_error=False)
        return self.wait_for("stream")["text"]

    def raised(self, code):
        self.client.execute(code, stop_on_error=False)
        return self.wait_for("error")["ename"]

    def ask(self, widget, **request):
        data = {"method": "custom", "content": {"id": "1", **request}}
        self.client.shell_channel.send(
            self.client.session.msg("comm_msg", {"comm_id": widget, "data": data})
        )
        while (reply := self.wait_for("comm_msg")["data"]["content"])["type"] == "progress":
            pass
        return reply


@pytest.fixture
def kernel(request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    kernel = Kernel()
    yield kernel
    kernel.client.stop_channels()
    kernel.manager.shutdown_kernel(now=True)


def test_interrupted_cells_leave_irviz_and_its_widget_usable(kernel):
    widget = kernel.printed(SHOW)
    endless = "irviz.run(mod, w.inputs)"
    for module, code in [("onnx.helper", LOAD), ("jax.numpy", endless)]:
        assert kernel.raised(INTERRUPT_AT_IMPORT.format(module) + code) == "KeyboardInterrupt"

    progress = "lambda done, total: done + 1 == total and print('running', flush=True)"
    kernel.printed(f"irviz.values(mod, w.inputs).compute(2, progress={progress})")
    kernel.manager.interrupt_kernel()
    assert kernel.wait_for("error")["ename"] == "KeyboardInterrupt"

    assert kernel.ask(widget, type="preview", row=0)["content"]["exact"] == ["-60"]
    assert kernel.ask(widget, type="extract", outputs=[0])["type"] == "reply"
    assert kernel.printed("print(irviz.run(w.extracted, {'n': 3})[0], end='')") == "-3"
    assert "onnx.Conv" in kernel.printed(f"print({LOAD})")
