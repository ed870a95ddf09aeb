"""Feeds mutants to a reader in child processes, so that a hang or a crash ends only the child."""

import faulthandler
import multiprocessing
import resource
import signal
import time
import traceback
import warnings
import zlib
from collections.abc import MutableSequence
from dataclasses import dataclass
from pathlib import Path

from fuzz.targets import TARGETS
from irviz import IRVizError

# Endless recursion takes half of this to reach its limit.
MOST_CPU_SECONDS = 30
MOST_MEMORY = 2**30
_ADDRESS_SPACE = 6 * 2**30
_TRIED, _OPENED, _FAULTY = range(3)


@dataclass(frozen=True)
class Campaign:
    """One reader, fuzzed from one seed. `folder` gets an input and a report per kind of find."""

    reader: str
    seed: int
    folder: Path

    def run(self, seconds: float) -> tuple[int, int, int]:
        """How many mutants were tried, how many opened, and how many showed a fault."""
        self.folder.mkdir(parents=True, exist_ok=True)
        samples, context = TARGETS[self.reader].samples(), multiprocessing.get_context("fork")
        counts, deadline = context.RawArray("q", 3), time.monotonic() + seconds
        while time.monotonic() < deadline:
            child = context.Process(target=self._work, args=(samples, counts, deadline))
            child.start()
            child.join()
            if child.exitcode:
                counts[_FAULTY] += 1
                report = f"the process ended with {child.exitcode}\n{self._log.read_text()}"
                self._keep(f"{self.seed} {counts[_TRIED]}", report)
        self._mutant.unlink(missing_ok=True)
        self._log.unlink(missing_ok=True)
        return counts[_TRIED], counts[_OPENED], counts[_FAULTY]

    @property
    def _mutant(self) -> Path:
        return self.folder / f"mutant.{TARGETS[self.reader].suffix}"

    @property
    def _log(self) -> Path:
        return self.folder / f"{self.reader}.log"

    def _work(
        self, samples: list[list[bytes]], counts: MutableSequence[int], deadline: float
    ) -> None:
        target = TARGETS[self.reader]
        warnings.simplefilter("ignore")
        resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE, _ADDRESS_SPACE))
        with self._log.open("w") as log:
            faulthandler.enable(log)
            # The timer's signal then ends the process, even inside compiled code.
            faulthandler.register(signal.SIGPROF, log, chain=True)
            while time.monotonic() < deadline:
                counts[_TRIED] += 1
                self._mutant.write_bytes(target.mutant(samples, f"{self.seed} {counts[_TRIED]}"))
                peak_before = _peak_memory()
                signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
                self._try_mutant(counts)
                # Type inference reports a MemoryError as a type error, so look at the process.
                if _peak_memory() - peak_before > MOST_MEMORY // 2:
                    raise SystemExit(f"a mutant took {_peak_memory() - peak_before:,} bytes")
                if _peak_memory() > MOST_MEMORY:
                    return

    def _try_mutant(self, counts: MutableSequence[int]) -> None:
        try:
            TARGETS[self.reader].read(self._mutant)
            counts[_OPENED] += 1
        except IRVizError:
            pass
        except Exception as error:
            counts[_FAULTY] += 1
            frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
            place = [frame.line for frame in frames if "site-packages" not in frame.filename][-1]
            self._keep(f"{type(error)} {place}", traceback.format_exc(limit=-12))

    def _keep(self, kind: str, report: str) -> None:
        """Keep the shortest input of each kind."""
        kept = self.folder / f"{self.reader}-{zlib.crc32(kind.encode()):08x}{self._mutant.suffix}"
        if not kept.exists() or self._mutant.stat().st_size < kept.stat().st_size:
            self._mutant.replace(kept)
            kept.with_suffix(".txt").write_text(report, errors="backslashreplace")


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
