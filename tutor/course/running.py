"""Running a notebook with no browser."""

import os
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from traitlets.config import Config

LONGEST_CELL = 600  # seconds
LONGEST_SOCKET_PATH = 95  # bytes


class _OwnKernel(AsyncKernelManager):
    """Always this Python. An installed kernel named python3 may belong to another environment."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **settings)


def client_for(notebook: Any, folder: Path) -> NotebookClient:
    config, socket = Config(), folder / ".kernel"
    if os.name == "posix" and len(os.fsencode(socket)) <= LONGEST_SOCKET_PATH:
        # Over TCP, every kernel prints a warning, and many at once can pick the same port.
        config.KernelManager.update(transport="ipc", ip=str(socket))
    return NotebookClient(
        notebook,
        config=config,
        kernel_name="python3",
        kernel_manager_class=_OwnKernel,
        timeout=LONGEST_CELL,
        store_widget_state=False,
        resources={"metadata": {"path": str(folder)}},
    )
