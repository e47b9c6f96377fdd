"""Only the person who started the workbench can use it."""

import hmac
from typing import Any

import flask
from flask import request

from konomi.core.messages import say

HOSTS = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; "
    "form-action 'self'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: flask.Flask, token: str) -> None:
    """The Host check stops a name that is rebound to loopback, and the Origin check another
    site's form.
    """

    def is_ours(given: str) -> bool:
        return hmac.compare_digest(given.encode(), token.encode())

    @app.before_request
    def admit() -> Any:
        name, _, port = request.headers.get("Host", "").partition(":")
        cookie = f"konomi_app_{port}"  # cookies know no ports, and two workbenches may be open
        own_page = (
            request.method in ("GET", "HEAD")
            or request.headers.get("Origin") == f"http://{request.host}"
        )
        if name in HOSTS and own_page:
            if request.method == "GET" and is_ours(request.args.get("token", "")):
                response = flask.redirect("/")
                response.set_cookie(cookie, token, httponly=True, samesite="Lax")
                return response
            if is_ours(request.cookies.get(cookie, "")):
                return None
        return flask.Response(str(say("app.refused")), 403, mimetype="text/plain")

    @app.after_request
    def headed(response: flask.Response) -> flask.Response:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response
