"""An app with its model inside. To build it into dist/frozen:

edgemt pack MODEL model.edgemt
pyinstaller --add-data model.edgemt:. examples/frozen.py
dist/frozen/frozen German "Good morning."
"""

import logging
import sys
from pathlib import Path

from toolkit import EdgemtError, Translator

MODEL = Path(__file__).with_name("model.edgemt")  # PyInstaller puts data beside the script


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(f"usage: {sys.argv[0]} LANGUAGE TEXT")
    logging.basicConfig(format="warning: %(message)s")
    try:
        with Translator(MODEL) as translator:
            print(translator.translate(sys.argv[2], target=sys.argv[1]))
    except EdgemtError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
