"""Serving an application with waitress."""

import logging
import signal
import sys
from typing import Any

import waitress
from waitress.channel import HTTPChannel

from konomi.core.errors import KonomiError


class _PatientChannel(HTTPChannel):
    def writable(self) -> bool:
        """Not while a worker is sending.

        The loop would spin, and with hundreds of connections starve it.
        """
        sending = self.requests and self.total_outbufs_len <= self.adj.outbuf_high_watermark
        return not sending and bool(super().writable())


def listening(app: Any, host: str, port: int, **settings: Any) -> Any:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a queue is usual in a burst
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    sockets: dict[int, Any] = {}
    try:
        server = waitress.create_server(
            app, sockets, host=host, port=port, ident="", asyncore_use_poll=True, **settings
        )
    except (OSError, ValueError) as error:
        raise KonomiError(
            "survey.cannot_listen", "port", host=host, port=str(port), reason=str(error)
        ) from error
    for own in sockets.values():
        own.channel_class = _PatientChannel
    return server
