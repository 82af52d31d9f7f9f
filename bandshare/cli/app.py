"""The list of commands."""

import importlib

import typer

from bandshare.launch.roles import ROLES

_PANELS = {
    "Experiments": ("run", "sweep", "compare", "reproduce", "report", "check-ns3"),
    "Your scenarios, data and rules": ("scenarios", "rules", "schema", "inspect", "check-rule", "check-model"),
    "One role each, for containers and testbeds": ("prepare", "broker", "coordinator", "channel", "agent", "watch"),
}
_MODULES = {"compare": "sweep", "prepare": "run", "watch": "report", "check-ns3": "check_ns3"} | dict.fromkeys(
    ("scenarios", "rules", "schema", "check-rule", "check-model"), "catalogue"
)
"""The module of each command that is not in the module of its own name."""


def invoke(arguments: list[str]) -> None:
    build_app(arguments)(arguments, prog_name="bandshare")


def build_app(arguments: list[str]) -> typer.Typer:
    """The application, with only the command that `arguments` ask for if they name one."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_bandshare)
    commands = {name: panel for panel, names in _PANELS.items() for name in names}
    wanted = [arguments[0]] if arguments and arguments[0] in commands else list(commands)
    for name in wanted:
        if name in ROLES:  # listed here for --help; __main__ runs them without Typer
            app.command(name, help=ROLES[name][1], rich_help_panel=commands[name])(lambda: None)
        else:
            module = importlib.import_module(f"bandshare.cli.{_MODULES.get(name, name)}")
            app.command(name, rich_help_panel=commands[name])(getattr(module, f"{name.replace('-', '_')}_command"))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from bandshare_protocol.versions import RELEASE

        print(f"bandshare {RELEASE}")
        raise typer.Exit


def _bandshare(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Emulate decentralized spectrum sharing, with one process for each radio user. Try: bandshare run network1"""
