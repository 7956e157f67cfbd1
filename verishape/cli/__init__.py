"""The command line. Each command lives in the module of its name, and is imported only when it runs."""

import gc
import os
import sys
import warnings
from importlib import import_module

import click

from verishape import __version__
from verishape.errors import InputError, InternalError, VerishapeWarning

COMMANDS = {
    "demo": "Train, refute, retrain and prove on a bundled table.",
    "init": "Write a starter spec from a table.",
    "train": "Train a shape composition or a local ensemble.",
    "import": "Convert an XGBoost or LightGBM file to a model.",
    "show": "Print a model as rules, or draw it.",
    "predict": "Predict each row of a table.",
    "verify": "Prove or refute each property of a spec.",
    "check": "Re-check a folder of proofs or an export, without a solver.",
    "test": "Try to falsify each property with Hypothesis.",
    "coverage": "Find where the model acts without data.",
    "audit": "Verify, test and map, and write the reports.",
    "diff": "Find where two models decide differently.",
    "repair": "Change a refuted model until its spec is proved.",
    "export": "Write C that is proved to decide as the model does.",
}
BAD_INPUT, OWN_FAULT, INTERRUPTED, PIPE_CLOSED = 2, 4, 130, 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"verishape.cli.{'import_' if cmd_name == 'import' else cmd_name}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> None:
        """Turn what a command returns or raises into the exit status."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", VerishapeWarning)
                warnings.showwarning = lambda message, *_, **__: click.echo(f"warning: {message}", err=True)
                status = super().invoke(ctx) or 0
        except (click.ClickException, click.exceptions.Exit):
            raise
        except InputError as error:
            status = _stop(f"error: {error}", BAD_INPUT)
        except KeyboardInterrupt:
            status = _stop("interrupted", INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the final flush fails too
            status = PIPE_CLOSED
        except Exception as error:
            if os.environ.get("VERISHAPE_DEBUG"):
                raise
            what = str(error) if isinstance(error, InternalError) else f"{type(error).__name__}: {error}"
            status = _stop(f"fault in verishape: {what}\nSet VERISHAPE_DEBUG=1 for the traceback.", OWN_FAULT)
        ctx.exit(status)


def _stop(message: str, status: int) -> int:
    click.echo(message, err=True)
    return status


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="verishape")
def main() -> None:
    """Prove what a tabular classifier will do before it ships.

    Exit status: 0 passed; 1 refuted; 2 bad input; 3 undecided; 4 a fault of verishape's own.
    """
    gc.set_threshold(100_000)  # a large model is many small objects, which the default would visit again and again
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", os.devnull)  # or it leaves a cache in the working folder
    gc.set_threshold(50_000)  # by default, a large model's boxes would be scanned again and again as they are read
