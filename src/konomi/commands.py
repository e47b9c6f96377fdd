"""The commands that are no analyses: `new`, `survey` and `app`."""

from pathlib import Path
from typing import Any

import click

from konomi.core.messages import say
from konomi.survey import LOOPBACK


def _new(path: str, example: bool) -> None:
    from konomi.study.starter import new_study

    click.echo(say("study.made", file=new_study(Path(path).expanduser(), example)))


def _survey(file: str, host: str, port: int, test: bool) -> None:
    from konomi.survey.server import serve

    serve(Path(file).expanduser(), host, port, test)


def _app(folder: str, port: int, browser: bool) -> None:
    import secrets
    import webbrowser

    from konomi.survey.listening import listening
    from konomi.workbench.app import create_app
    from konomi.workbench.workspace import Workspace

    with Workspace(Path(folder).expanduser()) as space:
        token = secrets.token_urlsafe(24)
        server = listening(
            create_app(space, token), LOOPBACK, port, threads=8, max_request_body_size=2**31
        )
        address = f"http://{LOOPBACK}:{server.effective_port}/?token={token}"
        click.echo(say("app.serving", address=address, folder=space.folder))
        if browser:
            # Other users can read a command line, so the browser is given a private file instead.
            webbrowser.open(space.launcher(address).as_uri())
        server.run()


def commands() -> dict[str, click.Command]:
    def option(*names: str, **settings: Any) -> click.Option:
        return click.Option(
            names,
            help=str(say(f"option.{names[0].lstrip('-').partition('/')[0]}")),
            show_default=True,
            **settings,
        )

    ports = click.IntRange(0, 65_535)
    found: dict[str, tuple[Any, list[click.Parameter]]] = {
        "app": (
            _app,
            [
                option("--folder", default="konomi-work"),
                option("--port", type=ports, default=0),
                option("--browser/--no-browser", default=True),
            ],
        ),
        "new": (
            _new,
            [click.Argument(["path"], default="study.toml"), option("--example", is_flag=True)],
        ),
        "survey": (
            _survey,
            [
                click.Argument(["file"]),
                option("--host", default=LOOPBACK),
                option("--port", type=ports, default=8000),
                option("--test", is_flag=True),
            ],
        ),
    }
    return {
        name: click.Command(name, callback=run, params=params, help=str(say(f"catalogue.{name}")))
        for name, (run, params) in found.items()
    }
