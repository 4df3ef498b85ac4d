"""Installs packages from conda-forge on a machine that has no conda: conda_install.py FOLDER PACKAGE..."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(folder: str, packages: list[str]) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


asyncio.run(main(sys.argv[1], sys.argv[2:]))
# Rattler's threads can crash an interpreter that is shutting down.
os._exit(0)
