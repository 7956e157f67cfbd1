"""Exported models on an emulated Cortex-M, and under two static analysers. `make embedded` runs this.

Usage: python benchmarks/export/on_target.py MODEL SPEC [MODEL SPEC ...]

It needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi, qemu-system-arm, frama-c-base and cppcheck.
The exit status is 1 if a vector fails or an analyser finds anything.
"""

import re
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

from cortex_m import HERE, PROCESSORS, compile_object, emulate, link, run

import verishape as vs

TOOLS = ("arm-none-eabi-gcc", "qemu-system-arm", "frama-c", "cppcheck")
WARNINGS = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror")
# The advisory rules of MISRA C:2012 that docs/reference/export.md lists as deviations, and 20.9, which cppcheck reports
# because it does not read <float.h>.
DEVIATIONS = ("2.3", "2.5", "8.7", "8.9", "19.2", "20.9")
ANY_INPUT = """
#include "model.h"
volatile model_real any;
int main(void) {
    model_real inputs[MODEL_FEATURES];
    for (int i = 0; i < MODEL_FEATURES; i++) { inputs[i] = any; }
#ifdef MODEL_NO_SCORE
    double score, error;
    return model_score(inputs, &score, &error);
#else
    return model_predict(inputs);
#endif
}
"""


def failures_on(processor: str, folder: Path) -> str:
    """The self-test is linked with no C library, so a call of one would fail too."""
    for level in ("-O0", "-Os", "-O2"):
        sources = folder / "model.c", folder / "test" / "self_test.c"
        objects = [compile_object(processor, source, level, *WARNINGS) for source in sources]
        if emulate(processor, link(processor, folder / "self_test.elf", HERE / "start.c", *objects)).returncode:
            return f"a vector fails at {level}"
    return ""


def alarms_of_eva(folder: Path) -> str:
    """For every input, NaN and the infinities too, on a 32-bit target. Loops are unrolled to their constant bounds."""
    (folder / "any_input.c").write_text(ANY_INPUT)
    options = "-machdep", "gcc_x86_32", "-warn-special-float", "none", "-eva-min-loop-unroll", "10000"
    done = run(
        "frama-c",
        "-eva",
        "-eva-no-print",
        "-eva-no-show-progress",
        *options,
        folder / "model.c",
        folder / "any_input.c",
    )
    if not done.returncode and re.search(r"\b0 alarms generated", done.stdout):
        return ""
    return "\n".join(re.findall(r"\[eva:alarm\].*\n.*", done.stdout)) or done.stdout[-3000:] + done.stderr


def findings_of_cppcheck(folder: Path) -> str:
    """With all its checks and those of MISRA C. Only the caller uses the entry point."""
    ignored = [
        "missingIncludeSystem",
        "unusedFunction",
        "unmatchedSuppression",
        *(f"misra-c2012-{rule}" for rule in DEVIATIONS),
    ]
    options = "--enable=all", "--inconclusive", "--std=c99", "--addon=misra", "--platform=unix32", "--quiet"
    done = run("cppcheck", *options, *(f"--suppress={name}" for name in ignored), folder / "model.c")
    return done.stdout + done.stderr or ("cppcheck failed" if done.returncode else "")


def guard_of(path: str) -> vs.Spec:
    """The spec without its properties, which have no part in the code and may need data."""
    document = tomllib.loads(Path(path).read_text())
    return vs.Spec(**{key: document[key] for key in ("domain", "assume", "define") if key in document})


def findings(folder: Path) -> Iterator[tuple[str, str]]:
    checked = vs.check(folder)
    yield "verishape check", "" if checked else str(checked)
    for processor in PROCESSORS:
        yield f"vectors on a {processor}", failures_on(processor, folder)
    yield "Frama-C's Eva", alarms_of_eva(folder)
    yield "cppcheck", findings_of_cppcheck(folder)


def main(*paths: str) -> int:
    if lacking := [tool for tool in TOOLS if not shutil.which(tool)]:
        raise SystemExit(f"Not installed: {', '.join(lacking)}.\n\n{__doc__}")
    if not paths or len(paths) % 2:
        raise SystemExit(__doc__)
    failed = False
    for model, spec in zip(paths[::2], paths[1::2], strict=True):
        with tempfile.TemporaryDirectory() as scratch:
            exported = vs.export(model, guard_of(spec), folder=scratch)
            print(f"{model}: {exported.summary.splitlines()[1]}")
            for step, found in findings(exported.folder):
                print(f"  {step}: {found or 'clean'}", flush=True)
                failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
