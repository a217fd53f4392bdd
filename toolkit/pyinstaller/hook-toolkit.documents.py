"""A format's module is imported by its name."""

from PyInstaller.utils.hooks import collect_submodules

hiddenimports = collect_submodules("toolkit.documents.formats")
