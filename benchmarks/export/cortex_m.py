"""Building C for a Cortex-M and running it under QEMU, with no operating system. Shared by this folder's scripts."""

import ctypes
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

HERE = Path(__file__).parent
_NO_MODEL = "#define answer(row) 0"
OUR_GLUE = '#include "model.h"\n#define answer(row) model_predict(row)'


class Processor(NamedTuple):
    machine: str
    flags: tuple[str, ...]


PROCESSORS = {
    "Cortex-M4F": Processor("mps2-an386", ("-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")),
    "Cortex-M3": Processor("mps2-an385", ("-mcpu=cortex-m3", "-mfloat-abi=soft")),
}


def run(*command: object, timeout: float = 3600) -> subprocess.CompletedProcess:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=timeout)


def output_of(*command: object) -> str:
    done = run(*command)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))}\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def compile_object(processor: str, source: Path, *flags: object) -> Path:
    code = source.with_suffix(".o")
    sections = "-ffunction-sections", "-fdata-sections"
    output_of("arm-none-eabi-gcc", "-mthumb", *PROCESSORS[processor].flags, *sections, *flags, "-c", source, "-o", code)
    return code


def link(processor: str, image: Path, *inputs: object) -> Path:
    """An image with no library but the compiler's own, unless the inputs name one."""
    flags = "-mthumb", *PROCESSORS[processor].flags, "-nostdlib", "-Wl,--gc-sections", "-T", HERE / "board.ld"
    output_of("arm-none-eabi-gcc", *flags, "-Os", *inputs, "-lgcc", "-o", image)
    return image


def flash_bytes(processor: str, entry_point: str, code: Path, *libraries: str) -> int:
    """The size of a function with all that it needs, the compiler's routines for floating point included."""
    image = link(processor, code.with_suffix(".alone"), f"-Wl,--entry={entry_point}", code, *libraries)
    text, data, *_ = output_of("arm-none-eabi-size", image).splitlines()[1].split()
    return int(text) + int(data)


def emulate(processor: str, image: Path) -> subprocess.CompletedProcess:
    """Run an image. Its clock counts instructions, and its exit status is 0 if `main` returns 0."""
    machine = "-machine", PROCESSORS[processor].machine, "-display", "none", "-monitor", "none", "-serial", "none"
    return run("qemu-system-arm", *machine, "-nic", "none", "-semihosting", "-icount", "shift=0", "-kernel", image)


def on_this_machine(source: Path, glue: str, rows: np.ndarray) -> np.ndarray:
    """The answers for more rows than an emulator has time for."""
    type, folder = "float" if rows.dtype == np.float32 else "double", source.parent
    loop = f"for (long i = 0; i < count; i++) out[i] = answer(rows + {rows.shape[1]} * i);"
    (folder / "all.c").write_text(f"{glue}\nvoid all(const {type} *rows, long count, int *out) {{ {loop} }}\n")
    output_of("gcc", "-shared", "-fPIC", source, folder / "all.c", "-lm", "-o", folder / "all.so")
    rows, answers = np.ascontiguousarray(rows), np.zeros(len(rows), np.intc)
    ctypes.CDLL(str(folder / "all.so")).all(rows.ctypes, ctypes.c_long(len(rows)), answers.ctypes)
    return answers


class Measured(NamedTuple):
    flash: int
    instructions: int  # the mean of a prediction
    stack: int
    answers: np.ndarray


def measure(processor: str, source: Path, function: str, glue: str, rows: np.ndarray, *libraries: str) -> Measured:
    """Compile a model at -Os and run it on rows. `glue` is C that defines `answer(row)` by its `function`."""
    code = compile_object(processor, source, "-Os")
    counts = [_counted(processor, source.parent, text, rows, code, *libraries) for text in (glue, _NO_MODEL)]
    (instructions, stack, *answers), (overhead, *_) = counts
    return Measured(
        flash_bytes(processor, function, code, *libraries), instructions - overhead, stack, np.array(answers)
    )


def _counted(processor: str, folder: Path, glue: str, rows: np.ndarray, *inputs: object) -> list[int]:
    type = "float" if rows.dtype == np.float32 else "double"
    lines = [
        ", ".join('__builtin_nan("")' if np.isnan(value) else value.hex() for value in row) for row in rows.tolist()
    ]
    table = f"static const {type} rows[ROWS][{rows.shape[1]}] = {{{{{'}, {'.join(lines)}}}}};"
    (folder / "rows.h").write_text(f"#define ROWS {len(rows)}\n{table}\n{glue}\n")
    image = link(processor, folder / "counting.elf", "-I", folder, HERE / "start.c", HERE / "counting.c", *inputs)
    done = emulate(processor, image)
    if done.returncode:
        raise SystemExit(f"{image} failed under QEMU: {done.stderr[-3000:]}")
    return [int(line) for line in (done.stdout + done.stderr).splitlines() if line.lstrip("-").isdigit()]
